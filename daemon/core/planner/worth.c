#include "daemon/core/planner/worth.h"

#include "daemon/core/planner/forecast.h"
#include "daemon/core/scheduler/holds.h"
#include "daemon/core/scheduler/pacing.h"
#include "daemon/core/types/shares.h"
#include "schema/heads.h"

/* What a late use and a seek cost, in the bytes that one would read to avoid them. */
#define LATE_USE_BYTES 6e7
#define LARGEST_SEEK_BYTES 65536.0
/* Below this chance of a late miss, an asset is left to load on demand. */
#define NOTABLE_CHANCE 1e-4

/* With more, each is ranked again only when its prediction has had time to change. */
#define FULLY_SWEPT_ASSETS 1024
#define COARSEST_RANKING_STEP 6.0

/* Opening a file that is less likely than this would hold up more loads than it helps. */
#define LEAST_CACHED_DECLARED_RATE 2e-5

#define LIST_SHARE 0.9
#define HEADS_SHARE 0.5
/* From this chance on, an asset is loaded again after an eviction, if a use within this time makes
 * up for the read. */
#define URGENT_CHANCE 0.003
#define REFILL_LIFE_S 120.0
/* How much more a head must be worth than its body, to be kept apart from it. */
#define HEAD_ADVANTAGE 4.0
/* A read on a device that is busy for a share d of the time makes about 4 d^5 other uses late. */
#define CROWDING_FACTOR 4.0
#define CROWDING_POWER 5.0

/* Everything that follows from an asset's prediction. */
typedef struct estimate {
    prediction_t prediction;
    latency_t latency;
    uint64_t bytes;      /* stored, like the head's */
    uint64_t head_bytes; /* zero if a head alone is of no use */
    double head_worth;
    double body_worth;
    bool urgent;          /* loading it ahead prevents more lateness than the read causes */
    bool spare_room_only; /* it would load in time on use, but cannot start before it is whole */
    bool head_only;       /* it is paged, and its cursors may never read the rest */
    bool eligible;        /* for loading ahead */
} estimate_t;

/* How the asset is cut, or would be. Until it has been opened, its size may be a guess. */
static layout_t likely_layout(const planner_t *planner, const asset_t *asset, uint32_t *byte_rate)
{
    const forecast_t *forecast = forecast_of(asset);
    const content_t *content = kept_content(asset);
    bool may_be_sound = asset->kind == STREAMD_KIND_AUTO || asset->kind == STREAMD_KIND_SOUND;
    *byte_rate = forecast->bytes || !may_be_sound ? forecast->byte_rate : GUESSED_BYTE_RATE;
    if (content_is_published(content))
        return content->layout;
    uint64_t bytes = forecast->bytes ? forecast->bytes : GUESSED_BYTES;
    layout_t layout =
        content ? content->layout : layout_of(asset->stored.variant, bytes, *byte_rate > 0);
    return pacing_cut(planner->scheduler, asset, layout, *byte_rate,
                      !*byte_rate && asset->stored.paged);
}

static bool fits_batch(const planner_t *planner, const layout_t *layout, uint32_t record_bytes)
{
    return !(planner->features_off & (FEATURE_BATCHING | FEATURE_HEADS)) &&
           speed_seeks_slowly(&planner->scheduler->speed) && record_bytes &&
           block_stored_bytes(layout, 0) <= record_bytes;
}

static estimate_t estimate(const planner_t *planner, const asset_t *asset)
{
    const forecast_t *forecast = forecast_of(asset);
    uint32_t byte_rate;
    layout_t layout = likely_layout(planner, asset, &byte_rate);
    estimate_t it = {
        forecast_predict(planner, asset, fits_batch(planner, &layout, forecast->heads_file_bytes)),
        asset->latency, .bytes = max_u64(layout.stored_bytes, 1)};
    uint64_t head = block_stored_bytes(&layout, 0);
    if (!head || (planner->features_off & FEATURE_HEADS))
        head = it.bytes;
    it.head_only = !byte_rate && head < it.bytes;
    double chance =
        speed_chance_late(&planner->scheduler->speed, byte_rate ? 0 : head, it.latency.ms);
    bool low = it.latency.level == STREAMD_LATENCY_LOW;

    double seek_price = planner->storage->seek_price;
    it.body_worth = it.prediction.rate * (1 + seek_price / (double)it.bytes);
    it.urgent = chance >= URGENT_CHANCE &&
                fmin(it.prediction.rate * REFILL_LIFE_S, 1) * chance * LATE_USE_BYTES > seek_price;
    double saved_lateness = it.prediction.rate * chance * LATE_USE_BYTES;
    /* On a crowded device the body comes too late for the head, and only a whole sound is safe. */
    double dry = it.head_only ? 0 : planner->crowding;
    it.head_worth = it.body_worth + (1 - dry) * saved_lateness / (double)head;
    if (it.head_only || (head < it.bytes && it.head_worth > HEAD_ADVANTAGE * it.body_worth)) {
        it.head_bytes = head;
        it.body_worth += dry * saved_lateness / (double)it.bytes;
    } else
        it.head_worth = it.body_worth += saved_lateness / (double)it.bytes;
    if (forecast->rule_residency == RESIDENCY_ALWAYS)
        it.head_worth = it.body_worth = WORTH_ALWAYS;

    bool placed = !byte_rate && (it.prediction.nearby || it.latency.level == STREAMD_LATENCY_MED);
    bool needed = low || placed || chance >= NOTABLE_CHANCE || it.body_worth >= WORTH_ALWAYS;
    bool unknown = !forecast->bytes && it.prediction.reason <= REASON_NEXT_CONTEXT;
    it.spare_room_only = !needed && (!byte_rate || unknown);
    it.eligible = it.body_worth > 0 && asset->failure == STREAMD_OK &&
                  forecast->rule_residency != RESIDENCY_NEVER && (needed || it.spare_room_only);
    return it;
}

/* On an idle device a read costs only its time. On a crowded one it holds up others, and keeping
 * sounds whole, which saves reads, then does more good than keeping heads. */
static void price_a_seek(planner_t *planner)
{
    speed_t *speed = &planner->scheduler->speed;
    speed_note_demand(speed, planner->env->now_us, 0);
    planner->crowding = fmin(CROWDING_FACTOR * pow(speed->demand, CROWDING_POWER), 1);
    planner->storage->seek_price = fmin(speed->seek_us / speed->us_per_byte, LARGEST_SEEK_BYTES) +
                                   planner->crowding * LATE_USE_BYTES;
}

void worth_cut_list(planner_t *planner)
{
    price_a_seek(planner);
    double crowd = (double)planner->sweep.count / FULLY_SWEPT_ASSETS;
    planner->ranking_step = fmin(fmax(sqrt(crowd), FINEST_RANKING_STEP), COARSEST_RANKING_STEP);
    uint64_t items =
        ranking_cut(&planner->everything, LIST_SHARE * (double)planner->storage->budget);
    ranking_cut(&planner->heads, HEADS_SHARE * (double)planner->storage->budget);
    planner->list_s = (double)items * speed_load_us(&planner->scheduler->speed) * 1e-6;
}

bool worth_list_has_grown(const planner_t *planner)
{
    const storage_t *storage = planner->storage;
    if (!planner->best_left_out || planner->sweep.count <= FULLY_SWEPT_ASSETS ||
        planner->wanted.count || storage->used > storage->budget / 2)
        return false;
    uint64_t ahead = 0;
    for (unsigned bin = planner->best_left_out + 1; bin < WORTH_BINS; bin++)
        ahead += planner->everything.bytes[bin];
    return (double)ahead < LIST_SHARE * (double)storage->budget;
}

static plan_form_t enter_rankings(planner_t *planner, forecast_t *forecast, estimate_t *it)
{
    uint64_t rest =
        it->bytes > it->head_bytes ? storage_room(planner->storage, it->bytes - it->head_bytes) : 0;
    bool fits = it->eligible && !it->head_only && it->bytes <= planner->storage->budget;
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
    if (body.bytes && body.bin > planner->best_left_out)
        planner->best_left_out = body.bin;
    if (head.bytes && head.bin >= planner->everything.cut && head.bin >= planner->heads.cut)
        return FORM_HEAD;
    return FORM_NONE;
}

static bool belongs_in_cache(const asset_t *asset, const estimate_t *it)
{
    double least = it->prediction.reason == REASON_DECLARED ? LEAST_CACHED_DECLARED_RATE : 0;
    return it->prediction.reason <= REASON_DECLARED && it->prediction.rate > least &&
           it->latency.level != STREAMD_LATENCY_HIGH && asset->failure == STREAMD_OK &&
           forecast_of(asset)->rule_residency != RESIDENCY_NEVER;
}

static double order_of(const planner_t *planner, const asset_t *asset, const estimate_t *it)
{
    int tier = forecast_of(asset)->form == FORM_CACHE     ? TIER_CACHE
               : it->body_worth >= WORTH_ALWAYS           ? TIER_ALWAYS
               : it->latency.level == STREAMD_LATENCY_LOW ? TIER_LOW
                                                          : TIER_OTHER;
    /* What is needed only after the whole list has loaded is in no hurry, and goes by rate. */
    double tenths =
        it->prediction.need_s < planner->list_s ? floor(it->prediction.need_s * 10) : 9e5;
    return tier * TIER_STEP + fmin(tenths, 9e5) + 1 / (2 + it->prediction.rate);
}

static list_share_t share_of(const asset_t *asset, const estimate_t *it)
{
    const content_t *content = kept_content(asset);
    plan_form_t form = forecast_of(asset)->form;
    list_share_t share = {form == FORM_WHOLE  ? it->bytes
                          : form == FORM_HEAD ? it->head_bytes
                                              : 0,
                          0, 0};
    if (!content_is_published(content))
        share.missing_bytes = content && !content->format.bytes ? 0 : share.bytes;
    else if (form == FORM_HEAD)
        share.missing_bytes = block_is_ready(content->blocks[0]) ? 0 : share.bytes;
    else if (content->ready_count < content->block_count)
        share.missing_bytes =
            share.bytes - share.bytes * content->ready_count / content->block_count;
    share.missing_loads = form != FORM_NONE && (share.missing_bytes || !content);
    return share;
}

static void update_shares(asset_t *asset, list_share_t share)
{
    for (row_link_t *each = forecast_of(asset)->rows; each; each = each->next) {
        list_share_t *total = &each->statistics->share;
        total->bytes += share.bytes - each->share.bytes;
        total->missing_bytes += share.missing_bytes - each->share.missing_bytes;
        total->missing_loads += share.missing_loads - each->share.missing_loads;
        each->share = share;
    }
}

/* Past their share of the budget, always-resident assets are only worth more than any other. */
static void hold_by_rule(planner_t *planner, forecast_t *forecast, content_t *content)
{
    const storage_t *storage = planner->storage;
    bool wanted = forecast->rule_residency == RESIDENCY_ALWAYS && storage->held <= storage->budget;
    if (forecast->rule_hold && (!wanted || forecast->rule_hold->content != content || !content)) {
        hold_close(planner->scheduler, forecast->rule_hold);
        forecast->rule_hold = NULL;
    }
    if (wanted && content && content->whole && !forecast->rule_hold &&
        (double)(storage->held + content->promised) <= RULES_SHARE * (double)storage->budget)
        forecast->rule_hold = hold_keep(planner->scheduler, content);
}

static void keep_in_queue(queue_t *queue, queue_node_t *node, bool wanted, double order)
{
    if (wanted)
        queue_put(queue, node, order);
    else
        queue_remove(queue, node);
}

/* A body that found no room gives way to its head, and a head to the cache. */
static plan_form_t form_while_paused(const asset_t *asset, const estimate_t *it)
{
    bool head_may_fit = forecast_of(asset)->paused_form == FORM_WHOLE && it->head_bytes &&
                        it->head_worth > it->body_worth;
    return head_may_fit ? FORM_HEAD : FORM_NONE;
}

bool worth_find_head(const planner_t *planner, const asset_t *asset, head_record_t *record)
{
    const core_host_t *host = &planner->env->host;
    const forecast_t *forecast = forecast_of(asset);
    const content_t *content = kept_content(asset);
    if (!host->find_head || forecast->form < FORM_HEAD || !forecast->rows || forecast->displaced ||
        forecast->wanted_by_use || forecast->rule_residency == RESIDENCY_ALWAYS ||
        (content && (!content->format.sample_rate || content->present_count)) ||
        !host->find_head(host->user, asset->stored.id, asset->stored.variant, record))
        return false;
    layout_t layout = likely_layout(planner, asset, &(uint32_t){0});
    /* With no size known, only the length of the head can say whether the record has all of it. */
    return forecast->bytes ? fits_batch(planner, &layout, record->bytes)
                           : fits_batch(planner, &layout, UINT32_MAX) &&
                                 pacing_head_us(planner->scheduler, asset) <= HEADS_RECORD_MS * 1e3;
}

/* The more assets there are, the less often each one that found no room tries again. */
static double until_next_ranking_us(const planner_t *planner, const forecast_t *forecast,
                                    const estimate_t *it)
{
    double crowd = (double)planner->sweep.count / FULLY_SWEPT_ASSETS;
    double pause_us = (double)(forecast->paused_until_us - planner->env->now_us);
    double us = crowd <= 1 ? 0 : it->prediction.steady_s * 1e6;
    return fmax(pause_us > 0 ? fmin(us, pause_us * crowd) : us, SWEEP_PERIOD_US);
}

void worth_rank(planner_t *planner, asset_t *asset)
{
    if (planner->env->policy != POLICY_LEARNED)
        return;
    forecast_t *forecast = forecast_of(asset);
    content_t *content = kept_content(asset);
    estimate_t it = estimate(planner, asset);
    forecast->form = enter_rankings(planner, forecast, &it);
    if (planner->env->now_us < forecast->paused_until_us && forecast->form >= forecast->paused_form)
        forecast->form = form_while_paused(asset, &it);
    bool cached = belongs_in_cache(asset, &it);
    if (forecast->form == FORM_NONE && cached)
        forecast->form = FORM_CACHE;
    forecast_adopt(planner, asset, &it.prediction);
    forecast->spare_room_only = it.spare_room_only;
    asset->stored.head_worth = it.head_worth;
    asset->stored.body_worth = it.body_worth;
    forecast->urgent = it.urgent;
    forecast->displaced = forecast->evicted_us > it.prediction.entered_us;
    hold_by_rule(planner, forecast, content);
    if (content)
        content_rank(planner->storage, content);

    list_share_t share = share_of(asset, &it);
    forecast->lacking = share.missing_loads;
    asset->planned = forecast->lacking && forecast->form >= FORM_HEAD;
    forecast->wanted_by_use &= asset->planned;
    bool unprepared = cached && content && !content->prepared;
    share.missing_loads += unprepared;
    update_shares(asset, share);
    double order = order_of(planner, asset, &it);
    double turn = forecast->under_way ? order - TIER_STEP : order;
    head_record_t head;
    planner->batch_count -= forecast->batched;
    forecast->batched = forecast->lacking && worth_find_head(planner, asset, &head);
    planner->batch_count += forecast->batched;
    if (forecast->batched)
        turn = TIER_BATCH * TIER_STEP + (double)head.position / TIER_STEP;
    keep_in_queue(&planner->wanted, &forecast->wanted, forecast->lacking, turn);
    keep_in_queue(&planner->unprepared, &forecast->unprepared, unprepared, order);
    bool paused = forecast->paused_until_us > planner->env->now_us;
    keep_in_queue(&planner->sweep, &forecast->sweep, it.prediction.rate > 0 || paused,
                  (double)planner->env->now_us + until_next_ranking_us(planner, forecast, &it));
}

plan_entry_t worth_describe(const planner_t *planner, const asset_t *asset, plan_form_t form)
{
    const forecast_t *forecast = forecast_of(asset);
    estimate_t it = estimate(planner, asset);
    plan_reason_t reason = it.body_worth >= WORTH_ALWAYS ? REASON_RULE : it.prediction.reason;
    return (plan_entry_t){
        .name = asset->stored.name,
        .form = form,
        .reason = reason,
        .sibling = reason == REASON_SIBLING ? forecast->sibling->stored.name : NULL,
        .latency = it.latency,
        .bytes = form == FORM_WHOLE  ? it.bytes
                 : form == FORM_HEAD ? block_stored_bytes(&kept_content(asset)->layout, 0)
                                     : 0,
        .whole_bytes = it.bytes,
        .context_rate = (float)it.prediction.context_rate,
        .first_use_s = isinf(it.prediction.need_s) ? -1 : (float)it.prediction.need_s,
        .order = order_of(planner, asset, &it)};
}

void worth_note_loaded(planner_t *planner, asset_t *asset, bool planned)
{
    forecast_of(asset)->under_way = planned;
    worth_rank(planner, asset);
    forecast_of(asset)->under_way &= forecast_of(asset)->lacking;
}
