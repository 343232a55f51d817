/* --report: the run's statistics, as JSON. */
#include "ops.h"

#include "base/memory.h"

static json_t *build_report(const tw_ops *ops) {
    const tw_tick_stats *tick_stats = &ops->tick_stats;
    const tw_histogram *times = &tick_stats->tick_times;
    tw_server_stats stats = tw_server_get_stats(ops->match.server);

    json_t *report = json_object();
    bool whole = true;
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"ticks", tw_json_count(times->count)},
        {"late_ticks", tw_json_count(ops->pacer.late_ticks)},
        {"tick_ms_p50", tw_json_ms(tw_histogram_percentile_ns(times, 50))},
        {"tick_ms_p99", tw_json_ms(tw_histogram_percentile_ns(times, 99))},
        {"clients_peak", tw_json_count(tick_stats->clients_peak)},
        {"entities_mean", json_real(tw_ratio(tick_stats->entity_sum, times->count))},
        {"visible_mean", json_real(tw_ratio(stats.entities_visible, stats.snapshots))},
        {"bytes_sent", tw_json_count(stats.bytes_sent)},
    };
    for (size_t i = 0; i < TW_COUNT(members); i++) {
        whole &= json_object_set_new(report, members[i].key, members[i].value) == 0;
    }
    for (const tw_counter *counter = ops->desc->counters; counter && counter->name; counter++) {
        whole &= json_object_set_new(report, counter->name, tw_json_count(*counter->value)) == 0;
    }

    if (whole) return report;
    json_decref(report);
    return NULL;
}

tw_result tw_ops_write_report(const tw_ops *ops, tw_error *err) {
    json_t *report = build_report(ops);
    tw_buffer text = {.allocator = ops->allocator};
    tw_put_json(&text, report, JSON_INDENT(2));
    tw_put_bytes(&text, "\n", sizeof "\n");
    json_decref(report);

    const tw_options *options = &ops->options;
    tw_result result = text.failed ? tw_no_memory(err)
                                   : tw_report_write(options->report, (const char *)text.data,
                                                     options->force, err);
    tw_buffer_free(&text);
    return result;
}
