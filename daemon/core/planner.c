#include "daemon/core/planner.h"

#include "daemon/core/baselines.h"
#include "daemon/core/content.h"
#include "daemon/core/contexts.h"
#include "daemon/core/expectations.h"
#include "daemon/core/forecast.h"
#include "daemon/core/residency.h"

#include <stdlib.h>

/* What a late use and a seek cost, in the bytes that one would read to avoid them. */
#define LATE_USE_BYTES 6e7
#define LARGEST_SEEK_BYTES 65536.0
/* Below this chance of a late miss, an asset is left to load on demand. */
#define NOTABLE_CHANCE 1e-4

#define LIST_SHARE 0.9
#define HEADS_SHARE 0.5
#define RULES_SHARE 0.85
/* From this chance on, an asset is loaded again after an eviction, if a use within this time makes
 * up for the read. */
#define URGENT_CHANCE 0.003
#define REFILL_LIFE_S 120.0
/* How much more a head must be worth than its body, to be kept apart from it. */
#define HEAD_ADVANTAGE 4.0
/* A read on a device that is busy for a share d of the time makes about 4 d^5 other uses late. */
#define CROWDING_FACTOR 4.0
#define CROWDING_POWER 5.0

#define ROWS_PER_TICK 128
#define SWEEP_PERIOD_US 400000
#define SHORTEST_SWEEP_STEP_US 8000
#define SWEEP_AFTER_USE_US 10000000
#define RANK_INTERVAL_US 100000

/* Everything that follows from an asset's outlook. */
typedef struct appraisal {
    outlook_t outlook;
    latency_t latency;
    uint64_t bytes;
    uint64_t head_bytes; /* zero if a head alone is of no use */
    double head_worth;
    double body_worth;
    bool urgent;   /* loading it ahead prevents more lateness than the read causes */
    bool eligible; /* for loading ahead */
} appraisal_t;

static void list_add(asset_list_t *list, asset_t *asset)
{
    RESERVE(list->items, list->capacity, list->count + 1);
    list->items[list->count++] = asset;
}

void planner_init(core_t *core, unsigned features_off)
{
    core->planner.features_off = features_off;
    TAILQ_INIT(&core->planner.by_age);
    TAILQ_INIT(&core->planner.busy_lessons);
}

void planner_free(core_t *core)
{
    contexts_free(core);
    rules_free(core->planner.rules, core->planner.rule_count);
    free(core->planner.all.items);
    free(core->planner.swept.items);
    queue_free(&core->planner.wanted);
    queue_free(&core->planner.unprepared);
}

latency_t planner_latency(const core_t *core, const asset_t *asset)
{
    const forecast_t *forecast = &asset->forecast;
    if (!forecast->rule_latency && forecast->latency.level)
        return forecast->latency;
    bool like_sibling = !forecast->rule_latency && forecast->sibling;
    return latency_resolve(&core->latencies,
                           like_sibling ? STREAMD_LATENCY_LOW : forecast->rule_latency, 0);
}

static appraisal_t appraise(const core_t *core, const asset_t *asset)
{
    const forecast_t *forecast = &asset->forecast;
    const content_t *content = asset->current;
    appraisal_t it = {forecast_outlook(core, asset), planner_latency(core, asset),
                      .bytes = forecast->bytes ? forecast->bytes : GUESSED_BYTES};
    bool may_be_sound = asset->kind == STREAMD_KIND_AUTO || asset->kind == STREAMD_KIND_SOUND;
    uint32_t byte_rate = forecast->bytes || !may_be_sound ? forecast->byte_rate : GUESSED_BYTE_RATE;
    uint64_t head = content && content->entry != TABLE_NONE
                        ? content->facts.head_bytes
                        : content_head_bytes(core, asset, it.bytes, byte_rate);
    if (!head || (core->planner.features_off & FEATURE_HEADS))
        head = it.bytes;
    double chance = speed_chance_late(&core->speed, byte_rate ? 0 : it.bytes, it.latency.ms);
    bool low = it.latency.level == STREAMD_LATENCY_LOW;

    double seek_price = core->planner.seek_price;
    it.body_worth = it.outlook.rate * (1 + seek_price / (double)it.bytes);
    it.urgent = chance >= URGENT_CHANCE &&
                fmin(it.outlook.rate * REFILL_LIFE_S, 1) * chance * LATE_USE_BYTES > seek_price;
    double saved_lateness = it.outlook.rate * chance * LATE_USE_BYTES;
    it.head_worth = it.body_worth + saved_lateness / (double)head;
    if (head < it.bytes && it.head_worth > HEAD_ADVANTAGE * it.body_worth)
        it.head_bytes = head;
    else
        it.head_worth = it.body_worth += saved_lateness / (double)it.bytes;
    if (forecast->rule_residency == RESIDENCY_ALWAYS)
        it.head_worth = it.body_worth = WORTH_ALWAYS;

    bool placed = !byte_rate && (it.outlook.nearby || it.latency.level == STREAMD_LATENCY_MED);
    it.eligible = it.body_worth > 0 && asset->failure == STREAMD_OK &&
                  forecast->rule_residency != RESIDENCY_NEVER &&
                  (low || placed || chance >= NOTABLE_CHANCE || it.body_worth >= WORTH_ALWAYS);
    return it;
}

/* On an idle device a read costs only its time. On a crowded one it holds up others, and keeping
 * sounds whole, which saves reads, then does more good than keeping heads. */
static double price_a_seek(speed_t *speed, int64_t now_us)
{
    speed_note_demand(speed, now_us, 0);
    double crowding = fmin(CROWDING_FACTOR * pow(speed->demand, CROWDING_POWER), 1);
    return fmin(speed->seek_us / speed->us_per_byte, LARGEST_SEEK_BYTES) +
           crowding * LATE_USE_BYTES;
}

static void cut_list(core_t *core)
{
    planner_t *planner = &core->planner;
    planner->seek_price = price_a_seek(&core->speed, core->now_us);
    uint64_t items = ranking_cut(&planner->everything, LIST_SHARE * (double)core->budget);
    ranking_cut(&planner->heads, HEADS_SHARE * (double)core->budget);
    planner->list_s = (double)items * speed_load_us(&core->speed) * 1e-6;
}

static plan_form_t enter_rankings(core_t *core, forecast_t *forecast, appraisal_t *it)
{
    planner_t *planner = &core->planner;
    uint64_t rest = core_round_up(core, it->bytes - it->head_bytes);
    bool fits = it->eligible && it->bytes <= core->budget;
    ranked_t head = {it->eligible ? it->head_bytes : 0, ranking_bin(it->head_worth)};
    ranked_t body = {fits ? rest : 0, ranking_bin(it->body_worth)};
    ranking_move(&planner->heads, forecast->head, head);
    ranking_move(&planner->everything, forecast->head, head);
    ranking_move(&planner->everything, forecast->body, body);
    forecast->head = head;
    forecast->body = body;

    if (it->head_bytes && head.bin < planner->heads.cut)
        it->head_worth = it->body_worth;
    if (body.bytes && body.bin >= planner->everything.cut)
        return FORM_WHOLE;
    if (head.bytes && head.bin >= planner->everything.cut && head.bin >= planner->heads.cut)
        return FORM_HEAD;
    return FORM_NONE;
}

static bool belongs_in_cache(const asset_t *asset, const appraisal_t *it)
{
    return it->outlook.reason <= REASON_NEXT_CONTEXT && it->outlook.rate > 0 &&
           it->latency.level != STREAMD_LATENCY_HIGH && asset->failure == STREAMD_OK &&
           asset->forecast.rule_residency != RESIDENCY_NEVER;
}

static double order_of(const core_t *core, const asset_t *asset, const appraisal_t *it)
{
    int tier = asset->forecast.form == FORM_CACHE         ? TIER_CACHE
               : it->body_worth >= WORTH_ALWAYS           ? TIER_ALWAYS
               : it->latency.level == STREAMD_LATENCY_LOW ? TIER_LOW
                                                          : TIER_OTHER;
    /* What is needed only after the whole list has loaded is in no hurry, and goes by rate. */
    double tenths =
        it->outlook.need_s < core->planner.list_s ? floor(it->outlook.need_s * 10) : 9e5;
    return tier * TIER_STEP + fmin(tenths, 9e5) + 1 / (2 + it->outlook.rate);
}

static list_share_t share_of(const asset_t *asset, const appraisal_t *it)
{
    const content_t *content = asset->current;
    plan_form_t form = asset->forecast.form;
    list_share_t share = {form == FORM_WHOLE  ? it->bytes
                          : form == FORM_HEAD ? it->head_bytes
                                              : 0,
                          0, 0};
    if (!content || content->entry == TABLE_NONE)
        share.missing_bytes = content && !content->format.bytes ? 0 : share.bytes;
    else if (form == FORM_HEAD)
        share.missing_bytes = block_is_ready(content->blocks[0]) ? 0 : share.bytes;
    else if (content->ready_count < content->block_count)
        share.missing_bytes =
            share.bytes - share.bytes * content->ready_count / content->block_count;
    share.missing_loads = form != FORM_NONE && (share.missing_bytes || !content);
    return share;
}

static void update_lessons(asset_t *asset, list_share_t share)
{
    for (interest_t *each = asset->forecast.interests; each; each = each->next) {
        list_share_t *total = &each->lesson->share;
        total->bytes += share.bytes - each->share.bytes;
        total->missing_bytes += share.missing_bytes - each->share.missing_bytes;
        total->missing_loads += share.missing_loads - each->share.missing_loads;
        each->share = share;
    }
}

void planner_release_rule(core_t *core, asset_t *asset)
{
    if (!asset->forecast.held_by_rule)
        return;
    asset->forecast.held_by_rule = false;
    asset->current->references--;
    content_account(core, asset->current);
}

/* Past their share of the budget, always-resident assets are only worth more than any other. */
static void hold_by_rule(core_t *core, asset_t *asset)
{
    content_t *content = asset->current;
    if (asset->forecast.rule_residency != RESIDENCY_ALWAYS || core->held > core->budget) {
        planner_release_rule(core, asset);
    } else if (content && content->whole && !asset->forecast.held_by_rule &&
               (double)(core->held + content->promised) <= RULES_SHARE * (double)core->budget) {
        asset->forecast.held_by_rule = true;
        content->references++;
        content_account(core, content);
    }
}

static void keep_in_queue(queue_t *queue, queue_node_t *node, bool wanted, double order)
{
    if (wanted)
        queue_put(queue, node, order);
    else
        queue_remove(queue, node);
}

/* A body that found no room gives way to its head, and a head to the cache. */
static plan_form_t form_while_paused(const asset_t *asset, const appraisal_t *it)
{
    bool head_may_fit = asset->forecast.paused_form == FORM_WHOLE && it->head_bytes &&
                        it->head_worth > it->body_worth;
    return head_may_fit ? FORM_HEAD : FORM_NONE;
}

void planner_rank(core_t *core, asset_t *asset)
{
    if (core->policy != POLICY_LEARNED)
        return;
    planner_t *planner = &core->planner;
    forecast_t *forecast = &asset->forecast;
    content_t *content = asset->current;
    appraisal_t it = appraise(core, asset);
    forecast->form = enter_rankings(core, forecast, &it);
    if (core->now_us < forecast->paused_until_us && forecast->form >= forecast->paused_form)
        forecast->form = form_while_paused(asset, &it);
    bool cached = belongs_in_cache(asset, &it);
    if (forecast->form == FORM_NONE && cached)
        forecast->form = FORM_CACHE;
    forecast->rate = (float)it.outlook.rate;
    forecast->head_worth = it.head_worth;
    forecast->body_worth = it.body_worth;
    forecast->ranked_us = core->now_us;
    forecast->urgent = it.urgent;
    forecast->displaced = forecast->evicted_us > it.outlook.entered_us;
    hold_by_rule(core, asset);
    if (content)
        residency_rank(core, content);

    list_share_t share = share_of(asset, &it);
    forecast->lacking = share.missing_loads;
    forecast->wanted_by_use &= planner_wants(asset);
    bool unprepared = cached && content && !content->prepared;
    share.missing_loads += unprepared;
    update_lessons(asset, share);
    double order = order_of(core, asset, &it);
    keep_in_queue(&planner->wanted, &forecast->wanted, forecast->lacking,
                  forecast->under_way ? order - TIER_STEP : order);
    keep_in_queue(&planner->unprepared, &forecast->unprepared, unprepared, order);
    if (!forecast->swept && (it.outlook.rate > 0 || forecast->paused_until_us > core->now_us)) {
        forecast->swept = true;
        list_add(&planner->swept, asset);
    }
}

plan_entry_t planner_describe(const core_t *core, const asset_t *asset, plan_form_t form)
{
    const forecast_t *forecast = &asset->forecast;
    appraisal_t it = appraise(core, asset);
    plan_reason_t reason = it.body_worth >= WORTH_ALWAYS ? REASON_RULE : it.outlook.reason;
    return (plan_entry_t){.name = asset->name,
                          .form = form,
                          .reason = reason,
                          .sibling = reason == REASON_SIBLING ? forecast->sibling->name : NULL,
                          .latency = it.latency,
                          .bytes = form == FORM_WHOLE  ? it.bytes
                                   : form == FORM_HEAD ? asset->current->facts.head_bytes
                                                       : 0,
                          .whole_bytes = it.bytes,
                          .context_rate = (float)it.outlook.context_rate,
                          .first_use_s = isinf(it.outlook.need_s) ? -1 : (float)it.outlook.need_s,
                          .order = order_of(core, asset, &it)};
}

bool planner_wants(const asset_t *asset)
{
    return asset->forecast.lacking && asset->forecast.form >= FORM_HEAD;
}

void planner_note_new_asset(core_t *core, asset_t *asset)
{
    asset_list_t *all = &core->planner.all;
    all->next += all->next == all->count;
    list_add(all, asset);
    expect_apply_rules(core, asset);
    if (asset->forecast.rule_latency || asset->forecast.rule_residency)
        planner_rank(core, asset);
}

void planner_rank_all(core_t *core)
{
    core->planner.all.next = 0;
}

latency_t planner_note_hold(core_t *core, asset_t *asset, latency_t latency)
{
    forecast_note_latency(core, asset, latency);
    return asset->forecast.rule_latency ? planner_latency(core, asset) : latency;
}

void core_prefetch_asset(const core_asset_t *asset)
{
    __builtin_prefetch(&asset->forecast.latency);
    __builtin_prefetch(&asset->forecast.last_use_us);
    __builtin_prefetch(&asset->forecast.ranked_us);
}

void core_note_use(core_t *core, core_asset_t *asset, latency_t latency, uint32_t count)
{
    forecast_note_latency(core, asset, latency);
    forecast_count_uses(core, asset, count);
    if (core->policy != POLICY_LEARNED) {
        baseline_rank(core, asset);
    } else if (asset->forecast.uses == count ||
               core->now_us - asset->forecast.ranked_us >= RANK_INTERVAL_US) {
        asset->forecast.wanted_by_use |= !planner_wants(asset);
        planner_rank(core, asset);
        if (asset->current)
            expect_siblings(core, asset);
    }
}

void planner_note_opened(core_t *core, asset_t *asset, bool planned)
{
    if (asset->current) {
        asset->forecast.bytes = max_u64(asset->current->format.bytes, 1);
        asset->forecast.byte_rate = format_byte_rate(&asset->current->format);
    }
    if (core->policy != POLICY_LEARNED) {
        baseline_rank(core, asset);
        return;
    }
    planner_note_loaded(core, asset, planned);
    if (asset->current)
        expect_siblings(core, asset);
}

void planner_note_loaded(core_t *core, asset_t *asset, bool planned)
{
    asset->forecast.under_way = planned;
    planner_rank(core, asset);
    asset->forecast.under_way &= asset->forecast.lacking;
}

void planner_note_eviction(core_t *core, asset_t *asset)
{
    /* The rest waits for the sweep, but a head should be back as soon as there is room. */
    const content_t *content = asset->current;
    asset->forecast.evicted_us = core->now_us;
    asset->forecast.displaced = true;
    if (asset->forecast.head.bytes && content && content->block_count && !content->blocks[0])
        planner_rank(core, asset);
}

static void sweep(core_t *core)
{
    planner_t *planner = &core->planner;
    asset_list_t *swept = &planner->swept;
    contexts_weigh(core);
    cut_list(core);
    size_t rows = min_u64(swept->count, ROWS_PER_TICK);
    for (size_t i = 0; i < rows; i++) {
        swept->next = swept->next < swept->count ? swept->next : 0;
        asset_t *asset = swept->items[swept->next];
        planner_rank(core, asset);
        asset->forecast.swept =
            asset->forecast.rate > 0 || asset->forecast.paused_until_us > core->now_us;
        if (asset->forecast.swept)
            swept->next++;
        else
            swept->items[swept->next] = swept->items[--swept->count];
    }
    uint64_t step = SWEEP_PERIOD_US * ROWS_PER_TICK / max_u64(swept->count, ROWS_PER_TICK);
    planner->next_sweep_us = core->now_us + (int64_t)max_u64(step, SHORTEST_SWEEP_STEP_US);
}

void planner_tick(core_t *core)
{
    planner_t *planner = &core->planner;
    if (core->policy != POLICY_LEARNED)
        return;
    if (planner->contexts_changed)
        contexts_weigh(core);
    asset_list_t *all = &planner->all;
    if (!TAILQ_EMPTY(&planner->busy_lessons) || all->next < all->count) {
        cut_list(core);
        if (!TAILQ_EMPTY(&planner->busy_lessons))
            contexts_work(core, ROWS_PER_TICK);
        for (size_t rows = ROWS_PER_TICK / 2; rows && all->next < all->count; rows--) {
            asset_t *asset = all->items[all->next++];
            asset->forecast.paused_until_us = 0; /* a new rule or budget may give it room */
            expect_apply_rules(core, asset);
            planner_rank(core, asset);
        }
        core_wake_by(core, core->now_us);
    } else if (planner->audience) {
        if (core->now_us >= planner->next_sweep_us)
            sweep(core);
        if (contexts_are_live(core) || core->now_us - planner->last_use_us < SWEEP_AFTER_USE_US)
            core_wake_by(core, planner->next_sweep_us);
    }
}
