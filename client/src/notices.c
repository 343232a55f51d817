/* The queue of notices that tw_client_poll reads. Each update empties it. */
#include "client_state.h"

enum { VALUE_ALIGN = TW_PLAIN_ALIGN };

tw_result tw_client_notify(tw_client *client, tw_queued_notice notice, const void *value,
                           tw_error *err) {
    tw_notice_queue *queue = &client->notices;
    if (value) {
        size_t size = tw_schema_type(client->layout->schema, notice.type)->size;
        notice.value_offset = queue->values.size;
        uint8_t *copy = tw_buffer_extend(&queue->values, (size / VALUE_ALIGN + 1) * VALUE_ALIGN);
        if (!copy) return tw_no_memory(err);
        memcpy(copy, value, size);
    }

    if (!tw_reserve(&client->allocator, &queue->items, &queue->capacity, queue->count + 1,
                    sizeof notice))
        return tw_no_memory(err);
    queue->items[queue->count++] = notice;
    return TW_OK;
}

bool tw_client_poll(tw_client *client, tw_notice *out) {
    tw_notice_queue *queue = &client->notices;
    if (client->updating) return false; /* the values may yet move */
    if (queue->polled == queue->count) {
        if (!queue->ending_due) return false;
        queue->ending_due = false;
        *out = (tw_notice){.kind = TW_NOTICE_ENDED, .ending = &client->ending};
        return true;
    }

    const tw_queued_notice *next = &queue->items[queue->polled++];
    *out = (tw_notice){.kind = next->kind, .tick = next->tick, .complete = next->complete};
    if (next->kind == TW_NOTICE_LEVEL) out->level = tw_client_level(client, &out->level_size);
    if (next->kind == TW_NOTICE_EVENT)
        out->event = (tw_event){
            .type = next->type,
            .value = queue->values.data + next->value_offset,
            .tick = next->tick,
            .audience = next->recipient ? tw_to_player(next->recipient) : tw_to_systems(),
        };
    return true;
}

void tw_notices_clear(tw_notice_queue *queue) {
    queue->count = queue->polled = 0;
    tw_buffer_clear(&queue->values);
}

void tw_notices_free(tw_notice_queue *queue) {
    tw_free(queue->values.allocator, queue->items, queue->capacity, sizeof *queue->items);
    tw_buffer_free(&queue->values);
}
