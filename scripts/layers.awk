# Judges the facts that layers.sh gathers: sources, then includes and names, objects, and symbols.

function complain(message) {
    print message
    failed = 1
}

function module_of(path) {
    sub(/\.[ch]$/, "", path)
    return path
}

# The place of a path in the order; zero for none.
function rank_of(path,    i, best) {
    for (i = 1; i <= layer_count; i++)
        if (index(path "/", layers[i] "/") == 1 && length(layers[i]) > length(layers[best]))
            best = i
    return best + 0
}

function depend(from, to, why,    a, b) {
    a = module_of(from)
    b = module_of(to)
    if (a == b || (a, b) in reason)
        return
    reason[a, b] = why
    edge[a, ++edge_count[a]] = b
    if (rank_of(from) && rank_of(to) > rank_of(from))
        complain(why ", but " layers[rank_of(to)] " is above " layers[rank_of(from)])
}

# The file that an include names; empty for one of the system's.
function resolve(from, name,    beside) {
    beside = from
    sub(/[^\/]*$/, "", beside)
    beside = beside name
    while (sub(/[^\/.]+\/\.\.\//, "", beside))
        continue
    if (beside in is_source)
        return beside
    if (name in is_source || name ~ /^tests\//)
        return name
    return ("include/" name) in is_source ? "include/" name : ""
}

# Several programs may define one name. The caller gets the one whose path is most like its own.
function definer(caller, symbol,    i, other, shared, most, best) {
    most = -1
    for (i = 1; i <= definition_count[symbol]; i++) {
        other = definition[symbol, i]
        for (shared = 0; shared < length(caller); shared++)
            if (substr(caller, shared + 1, 1) != substr(other, shared + 1, 1))
                break
        if (shared > most) {
            most = shared
            best = other
        }
    }
    return best
}

# Reports the shortest cycle through a module, if it is in one.
function find_cycle(start,    queue, before, head, tail, at, i, to, names, whys) {
    queue[tail = 1] = start
    for (head = 1; head <= tail && !(start in before); head++)
        for (i = 1; i <= edge_count[queue[head]]; i++)
            if (!((to = edge[queue[head], i]) in before)) {
                before[to] = queue[head]
                queue[++tail] = to
            }
    if (!(start in before))
        return
    at = names = start
    do {
        reported[at] = 1
        names = before[at] " -> " names
        whys = "\n    " reason[before[at], at] whys
        at = before[at]
    } while (at != start)
    complain("cycle: " names whys)
}

BEGIN { layer_count = split(order, layers, " ") }

$1 == "source" {
    is_source[sources[++source_count] = $2] = 1
    if (!rank_of($2))
        complain($2 " is in no folder of the order in scripts/layers.sh")
}

$1 == "name" { complain($2 ":" $3 " names " $4 ", which only platform/ may") }

$1 == "include" && (header = resolve($2, $4)) != "" {
    depend($2, header, $2 ":" $3 " includes " header)
    if ($2 ~ /^daemon\// && $2 !~ /^daemon\/embed\// && header ~ /^client\//)
        complain($2 ":" $3 " includes " header ", but of the daemon only embed/ may use client/")
}

$1 == "object" { source_of[$3] = $2 }

$1 == "symbol" && $4 ~ /[Uvw]/ {
    users[++use_count] = source_of[$2]
    used[use_count] = $3
}

$1 == "symbol" && $4 !~ /[Uvw]/ { definition[$3, ++definition_count[$3]] = source_of[$2] }

END {
    for (n = 1; n <= use_count; n++) {
        callee = definer(users[n], used[n])
        # The drop-in defines functions of other libraries, and no other folder links to it.
        if (callee != "" && (callee !~ /^client\/dropin\// || users[n] ~ /^client\/dropin\//))
            depend(users[n], callee, users[n] " uses " used[n] " of " callee)
    }
    for (n = 1; n <= source_count; n++)
        if (!(module_of(sources[n]) in reported))
            find_cycle(module_of(sources[n]))
    exit failed
}
