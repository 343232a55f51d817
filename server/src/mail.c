#include "mail.h"

enum { LISTS_PER_ADDRESSEE = 2 };

void tw_mail_free(tw_mail *mail) {
    const tw_allocator *allocator = mail->bytes.allocator;
    tw_free(allocator, mail->letters, mail->letter_capacity, sizeof *mail->letters);
    tw_free(allocator, mail->addressees, mail->addressee_capacity, sizeof *mail->addressees);
    tw_free(allocator, mail->lists, mail->list_capacity, sizeof *mail->lists);
    tw_buffer_free(&mail->bytes);
}

void tw_mail_clear(tw_mail *mail) {
    tw_buffer_clear(&mail->bytes);
    mail->letter_count = mail->addressee_count = 0;
    if (mail->has_viewers) memset(mail->named, 0, sizeof mail->named);
    mail->has_viewers = false;
}

static void address(tw_mail *mail, tw_reach reach, uint64_t id) {
    if (reach == TW_REACH_VIEWERS) mail->named[id % TW_MAIL_FILTER_SIZE] = true;
    mail->addressees[mail->addressee_count++] =
        (tw_addressee){.reach = reach, .id = id, .letter = mail->letter_count};
}

bool tw_mail_add(tw_mail *mail, tw_message_codec *codec, const tw_wire_event *event,
                 const tw_audience *audience, uint64_t *clamps) {
    const tw_allocator *allocator = mail->bytes.allocator;
    size_t offset = mail->bytes.size;
    tw_wire_event_write(codec, &mail->bytes, event, clamps);
    if (mail->bytes.failed ||
        !tw_reserve_ahead(allocator, &mail->letters, &mail->letter_capacity, mail->letter_count + 1,
                          sizeof *mail->letters) ||
        !tw_reserve_ahead(allocator, &mail->addressees, &mail->addressee_capacity,
                          mail->addressee_count + TW_COUNT(audience->entities),
                          sizeof *mail->addressees))
        return false;

    if (audience->reach == TW_REACH_VIEWERS) {
        mail->has_viewers = true;
        for (size_t i = 0; i < TW_COUNT(audience->entities); i++)
            if (audience->entities[i]) address(mail, TW_REACH_VIEWERS, audience->entities[i]);
    } else {
        address(mail, audience->reach, audience->reach == TW_REACH_PLAYER ? audience->player : 0);
    }

    mail->letters[mail->letter_count++] = (tw_letter){
        .offset = offset,
        .size = mail->bytes.size - offset,
        .unreliable = (event->part->flags & TW_UNRELIABLE) != 0,
    };
    return true;
}

bool tw_mail_sort(tw_mail *mail) {
    size_t count = (size_t)LISTS_PER_ADDRESSEE << tw_bit_length(mail->addressee_count);
    if (!tw_reserve_ahead(mail->bytes.allocator, &mail->lists, &mail->list_capacity, count,
                          sizeof *mail->lists))
        return false;

    mail->list_count = (uint32_t)count;
    memset(mail->lists, 0, count * sizeof *mail->lists);
    for (uint32_t i = 0; i < mail->addressee_count; i++) {
        uint32_t *list = &mail->lists[mail->addressees[i].id & (count - 1)];
        mail->addressees[i].next = *list;
        *list = i + 1;
    }
    return true;
}
