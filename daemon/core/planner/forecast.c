#include "daemon/core/planner/forecast.h"

/* What each source counts for in the rate. The run so far is counted over three spans: bursts
 * matter for what is worth keeping whole, and a single use long ago is reason enough to keep a
 * head. */
#define LEARNED_SHARE 0.5
#define WHOLE_RUN_SHARE 0.15
#define LATELY_SHARE 0.25
#define JUST_NOW_SHARE 0.25
#define LATELY_S 60.0
#define JUST_NOW_S 6.0
#define WARM_UP_S 20.0

#define SIBLING_SHARE 0.2
#define MOST_DECLARED_USES 0.3
#define DECLARED_SPAN_S 60.0
#define GUESSED_NEW_USES 60.0
#define ELSEWHERE_SHARE 0.25
/* Predictors are not judged while nothing at all is used, as on a loading screen. */
#define JUDGED_IDLE_S 2.0
/* A head that will arrive a moment after the entry anyway is worth little room before it. */
#define BATCHABLE_NEXT_SHARE 0.001
#define LONGEST_STEADY_S 300.0
#define RULE_RATE (1.0 / 1800)
/* How much the time of a first use varies. */
#define FIRST_USE_SPREAD_S 4.0

#define PATH_STEPS 6
#define PATH_STEP_S 0.75F
#define FAR_AWAY_FACTOR 0.5F
#define MOST_LOCAL 32.0F
#define VIEWER_SAMPLE_US 200000

void forecast_resolve_latency(const planner_t *planner, asset_t *asset)
{
    const forecast_t *forecast = forecast_of(asset);
    const latency_classes_t *classes = &planner->env->latencies;
    if (forecast->rule_latency)
        asset->latency = latency_resolve(classes, forecast->rule_latency, 0);
    else if (forecast->latency.level)
        asset->latency = forecast->latency;
    else if (forecast->declared_latency.level)
        asset->latency = forecast->declared_latency;
    else
        asset->latency = latency_resolve(
            classes, forecast->sibling ? STREAMD_LATENCY_LOW : STREAMD_LATENCY_DEFAULT, 0);
}

void forecast_declare_latency(const planner_t *planner, asset_t *asset, latency_t latency)
{
    latency = latency_resolve(&planner->env->latencies,
                              latency.level ? latency.level : STREAMD_LATENCY_LOW, latency.ms);
    latency_t *strictest = &forecast_of(asset)->declared_latency;
    if (!strictest->level || latency.ms < strictest->ms)
        *strictest = latency;
    forecast_resolve_latency(planner, asset);
}

void forecast_note_latency(const planner_t *planner, asset_t *asset, latency_t latency)
{
    if (!latency.level)
        return;
    /* A stored class means today's setting for it, unless the game asked for less. */
    uint32_t setting = latency_resolve(&planner->env->latencies, latency.level, 0).ms;
    if (!latency.ms || (latency.ms > setting && latency.level == STREAMD_LATENCY_LOW))
        latency.ms = setting;
    latency_t *strictest = &forecast_of(asset)->latency;
    if (strictest->level && latency.ms >= strictest->ms)
        return;
    *strictest = latency;
    forecast_resolve_latency(planner, asset);
}

static double seconds_since(const planner_t *planner, int64_t when_us)
{
    return (double)(planner->env->now_us - when_us) * 1e-6;
}

void forecast_count_uses(planner_t *planner, asset_t *asset, uint32_t count)
{
    forecast_t *forecast = forecast_of(asset);
    double idle_s = seconds_since(planner, forecast->last_use_us);
    if (idle_s > 0) {
        forecast->lately *= (float)exp(-idle_s / LATELY_S);
        forecast->just_now *= (float)exp(-idle_s / JUST_NOW_S);
    }
    trust_note_uses(&planner->trust, &forecast->claims, forecast->rate, count);
    forecast->lately += (float)count;
    forecast->just_now += (float)count;
    forecast->uses = (uint32_t)min_u64((uint64_t)forecast->uses + count, UINT32_MAX);
    if (!planner->env->counters.uses)
        planner->began_us = planner->env->now_us;
    planner->env->counters.uses += count;
    forecast->last_use_us = planner->last_use_us = planner->env->now_us;
}

static double run_rate(const planner_t *planner, const forecast_t *forecast)
{
    if (!forecast->uses)
        return 0;
    double run_s = seconds_since(planner, planner->began_us) + WARM_UP_S;
    double idle_s = seconds_since(planner, forecast->last_use_us);
    return WHOLE_RUN_SHARE * forecast->uses / run_s +
           LATELY_SHARE * forecast->lately * exp(-idle_s / LATELY_S) / fmin(LATELY_S, run_s) +
           JUST_NOW_SHARE * forecast->just_now * exp(-idle_s / JUST_NOW_S) / JUST_NOW_S;
}

void forecast_set_viewer(planner_t *planner, const float position[3])
{
    viewer_t *viewer = &planner->viewer;
    int64_t elapsed_us = planner->env->now_us - viewer->sampled_us;
    bool sample = !viewer->known || elapsed_us >= VIEWER_SAMPLE_US;
    for (int i = 0; i < 3; i++) {
        viewer->position[i] = position[i];
        if (!sample)
            continue;
        float moved = viewer->known ? position[i] - viewer->sampled[i] : 0;
        float velocity = viewer->known ? moved / ((float)elapsed_us * 1e-6F) : 0;
        viewer->velocity[i] = viewer->known ? (viewer->velocity[i] + velocity) / 2 : 0;
        viewer->sampled[i] = position[i];
    }
    viewer->sampled_us = sample ? planner->env->now_us : viewer->sampled_us;
    viewer->known = true;
}

static float length_of(float x, float y, float z)
{
    return sqrtf(x * x + y * y + z * z);
}

static float radius_of(const streamd_box *box)
{
    return length_of(box->max[0] - box->min[0], box->max[1] - box->min[1],
                     box->max[2] - box->min[2]) /
           2;
}

/* The least distance from the viewer's path to the box, and the time until the viewer is there. */
static float approach(const viewer_t *viewer, const streamd_box *box, float *when_s)
{
    float least = INFINITY;
    for (int step = 0; step < PATH_STEPS && least > 0; step++) {
        float apart[3];
        for (int i = 0; i < 3; i++) {
            float at = viewer->position[i] + viewer->velocity[i] * PATH_STEP_S * (float)step;
            apart[i] = at < box->min[i]   ? box->min[i] - at
                       : at > box->max[i] ? at - box->max[i]
                                          : 0;
        }
        float distance = length_of(apart[0], apart[1], apart[2]);
        if (distance >= least)
            break;
        least = distance;
        *when_s = PATH_STEP_S * (float)step;
    }
    return least;
}

/* An asset used in a small part of its context is used there all the more often. Distances are
 * relative to the box and the context, so the game's units do not matter. */
static double weigh_by_place(const planner_t *planner, const linked_profile_t *statistics,
                             const profile_asset_t *row, prediction_t *prediction)
{
    const viewer_t *viewer = &planner->viewer;
    if (!row->has_box || !viewer->known || (planner->features_off & FEATURE_SPACE))
        return 1;
    float context_radius = radius_of(&statistics->bounds);
    float radius = radius_of(&row->box) + context_radius / 256;
    /* Also false for 0 / 0, when every use in the context was at one point. */
    if (!(context_radius / radius > 2))
        return 1;
    float locality = fminf(context_radius / radius, MOST_LOCAL);
    float when_s = 0;
    float apart = approach(viewer, &row->box, &when_s) / radius;
    float closeness = 1 / (1 + 4 * apart * apart);
    if (closeness > 0.5F) {
        prediction->nearby = true;
        prediction->need_s = fmin(prediction->need_s, when_s + apart);
    }
    return FAR_AWAY_FACTOR / locality * 2 + closeness * locality;
}

/* A rate changes with the time until some moment, which is negative once that has passed. It
 * changes more slowly the further away the moment is, and little within `blur_s` of it. It counts
 * as steady until that time has changed by the planner's `ranking_step`. */
static void note_moment(const planner_t *planner, prediction_t *prediction, double until_s,
                        double blur_s)
{
    double step = planner->ranking_step;
    double steady_s = blur_s + (until_s > 0 ? until_s - until_s / step : until_s - until_s * step);
    prediction->steady_s = steady_s < prediction->steady_s ? steady_s : prediction->steady_s;
}

/* Counts a rate as a predictor's claim, and returns it with that predictor's weight. */
static double claim(const planner_t *planner, prediction_t *prediction, predictor_t predictor,
                    double rate)
{
    prediction->claims.rates[predictor] += (float)rate;
    return rate * trust_weight(&planner->trust, predictor);
}

/* Assets that were never heard are together about as frequent as those that were heard once (the
 * Good-Turing estimate). With little play to judge by, a guess is added. */
static double declared_rate(const linked_profile_t *statistics)
{
    const profile_t *profile = statistics->profile;
    double span_s = profile->played_s + DECLARED_SPAN_S;
    double guess = GUESSED_NEW_USES * pow(DECLARED_SPAN_S / span_s, 3);
    double each = ((double)statistics->rare_rows + guess) / (double)profile->declared_count;
    return fmin(each, MOST_DECLARED_USES) / span_s;
}

static double row_rate(const planner_t *planner, const asset_t *asset, const row_link_t *link,
                       prediction_t *prediction)
{
    const linked_profile_t *statistics = link->statistics;
    const context_t *context = statistics->context;
    const profile_asset_t *row = &statistics->profile->assets[link - statistics->rows];
    double weight = LEARNED_SHARE * context->weight;
    if (context->entries)
        prediction->entered_us =
            (int64_t)max_u64((uint64_t)prediction->entered_us, (uint64_t)context->entered_us);
    if (context->id)
        note_moment(planner, prediction, context->lead_s, FIRST_USE_SPREAD_S / 4);
    if (row_is_only_declared(link)) {
        double rate = weight * declared_rate(statistics) * (context->id ? 1 : ELSEWHERE_SHARE);
        return context->entries ? claim(planner, prediction, PREDICTOR_DECLARED, rate)
                                : rate * trust_weight(&planner->trust, PREDICTOR_DECLARED);
    }
    double rate = weight * row->rate;
    if (!context->id)
        return rate;

    const forecast_t *forecast = forecast_of(asset);
    bool used = context->entries && forecast->uses && forecast->last_use_us >= context->entered_us;
    double due_s = row->first_use_s + context->lead_s;
    double first_use = 0;
    if (!used && !(planner->features_off & FEATURE_ORDER)) {
        first_use =
            fmax(weight * row->visit_share / (4 * fabs(due_s) + FIRST_USE_SPREAD_S) - rate, 0);
        note_moment(planner, prediction, due_s, FIRST_USE_SPREAD_S / 4);
        if (due_s > -FIRST_USE_SPREAD_S && row->visit_share >= 0.5F)
            prediction->need_s = fmin(prediction->need_s, fmax(due_s, 0));
    }
    if (!context->entries)
        return rate + first_use * trust_weight(&planner->trust, PREDICTOR_ORDER);
    prediction->context_rate += row->rate;
    double factor = weigh_by_place(planner, statistics, row, prediction);
    if (factor == 1 || !isfinite(factor))
        return rate + claim(planner, prediction, PREDICTOR_ORDER, first_use);
    note_moment(planner, prediction, 0, 0);
    double by_place = factor * trust_weight(&planner->trust, PREDICTOR_PLACE) +
                      trust_weight(&planner->trust, PREDICTOR_ANYWHERE);
    return claim(planner, prediction, PREDICTOR_PLACE, rate * factor) +
           claim(planner, prediction, PREDICTOR_ANYWHERE, rate) +
           claim(planner, prediction, PREDICTOR_ORDER, first_use * by_place);
}

static void add_source(prediction_t *prediction, double *largest, double rate, plan_reason_t reason)
{
    prediction->rate += rate;
    if (rate > *largest) {
        *largest = rate;
        prediction->reason = reason;
    }
}

prediction_t forecast_predict(const planner_t *planner, const asset_t *asset, bool batchable)
{
    const forecast_t *forecast = forecast_of(asset);
    prediction_t prediction = {.need_s = INFINITY,
                               .steady_s = LONGEST_STEADY_S * (planner->ranking_step - 1),
                               .reason = REASON_RULE};
    if (forecast->uses)
        note_moment(planner, &prediction, -seconds_since(planner, forecast->last_use_us),
                    JUST_NOW_S / 2);
    double largest = 0;
    for (const row_link_t *each = forecast->rows; each; each = each->next) {
        const context_t *context = each->statistics->context;
        if (!context || context->weight <= 0)
            continue;
        bool only_likely = context->id && !context->entries && !context->hint_due_us;
        double share = only_likely && batchable ? BATCHABLE_NEXT_SHARE : 1;
        add_source(&prediction, &largest, share * row_rate(planner, asset, each, &prediction),
                   !context->id                 ? REASON_ALL_CONTEXTS
                   : row_is_only_declared(each) ? REASON_DECLARED
                                                : REASON_NEXT_CONTEXT);
    }
    add_source(&prediction, &largest, run_rate(planner, forecast), REASON_THIS_RUN);
    if (prediction.context_rate > 0)
        prediction.reason = REASON_THIS_CONTEXT;
    else if (forecast->sibling && !forecast->uses)
        add_source(&prediction, &largest,
                   claim(planner, &prediction, PREDICTOR_SIBLING,
                         SIBLING_SHARE * fmin(forecast_of(forecast->sibling)->rate, 0.05)),
                   REASON_SIBLING);
    if (forecast->rule_latency == STREAMD_LATENCY_LOW && prediction.rate < RULE_RATE)
        add_source(&prediction, &largest, RULE_RATE, REASON_RULE);
    return prediction;
}

void forecast_adopt(planner_t *planner, asset_t *asset, const prediction_t *prediction)
{
    forecast_t *forecast = forecast_of(asset);
    if (planner->env->counters.uses && asset->failure == STREAMD_OK &&
        seconds_since(planner, planner->last_use_us) < JUDGED_IDLE_S)
        trust_note_time(&planner->trust, &forecast->claims,
                        seconds_since(planner, forecast->ranked_us));
    forecast->claims = prediction->claims;
    forecast->rate = (float)prediction->rate;
    forecast->ranked_us = planner->env->now_us;
}
