/* One setting's value, to and from text. */
#include "settings.h"

#include "base/memory.h"
#include "base/text.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <tickwire/schema.h>

static const tw_field any_u64 = {
    .name = "", .kind = TW_KIND_UINT, .size = sizeof(uint64_t), .int_span = UINT64_MAX};
static const tw_field any_number = {.name = "", .kind = TW_KIND_FLOAT, .size = sizeof(double)};

static tw_result parse_switch(const tw_setting *setting, const char *text, bool store,
                              tw_error *err) {
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    for (size_t i = 0; i < TW_COUNT(words); i++) {
        if (!tw_same_word(text, words[i])) continue;
        if (store) *setting->on = i % 2 == 1;
        return TW_OK;
    }
    return tw_fail(err, TW_ERR_FORMAT, "expected yes or no");
}

static tw_result check_choice(const tw_setting *setting, const char *text, tw_error *err) {
    for (const char *at = setting->choices; *at;) {
        size_t length = strcspn(at, "|");
        if (length == strlen(text) && memcmp(at, text, length) == 0) return TW_OK;
        at += length + (at[length] == '|');
    }
    return tw_fail(err, TW_ERR_FORMAT, "expected %s", setting->choices);
}

static tw_result parse_number(const tw_setting *setting, const char *text, bool store,
                              tw_error *err) {
    uint64_t whole = 0;
    double number = 0;
    bool valid = setting->number ? tw_field_parse(&any_number, text, &number, NULL) == TW_OK
                                 : tw_field_parse(&any_u64, text, &whole, NULL) == TW_OK;
    if (!setting->number) number = (double)whole;

    double max = setting->max != 0 ? setting->max : setting->u32 ? UINT32_MAX : DBL_MAX;
    if (!valid || !(number >= setting->min && number <= max)) {
        const char *kind = setting->number ? "number" : "whole number";
        if (max == DBL_MAX || (setting->max == 0 && number <= max)) {
            return tw_fail(err, TW_ERR_FORMAT, "expected a %s, at least %.15g", kind, setting->min);
        }
        return tw_fail(err, TW_ERR_FORMAT, "expected a %s from %.15g to %.15g", kind, setting->min,
                       max);
    }

    if (!store) return TW_OK;
    if (setting->number) *setting->number = number;
    if (setting->u64) *setting->u64 = whole;
    if (setting->u32) *setting->u32 = (uint32_t)whole;
    return TW_OK;
}

tw_result tw_setting_parse(const tw_setting *setting, const char *text, bool store, tw_error *err) {
    if (setting->on) return parse_switch(setting, text, store, err);
    if (!setting->text) return parse_number(setting, text, store, err);

    tw_result result = setting->choices ? check_choice(setting, text, err) : TW_OK;
    if (result == TW_OK && store) *setting->text = text;
    return result;
}

const char *tw_setting_print(const tw_setting *setting, char scratch[TW_SETTING_TEXT_SIZE]) {
    if (setting->on) return *setting->on ? "yes" : "no";
    if (setting->text) return *setting->text;

    if (setting->number) {
        tw_field_print(&any_number, setting->number, scratch, TW_SETTING_TEXT_SIZE);
    } else {
        uint64_t whole = setting->u64 ? *setting->u64 : *setting->u32;
        snprintf(scratch, TW_SETTING_TEXT_SIZE, "%" PRIu64, whole);
    }
    return scratch;
}

tw_setting_value tw_setting_load(const tw_setting *setting) {
    if (setting->on) return (tw_setting_value){.on = *setting->on};
    if (setting->text) return (tw_setting_value){.text = *setting->text};
    if (setting->number) return (tw_setting_value){.number = *setting->number};
    if (setting->u64) return (tw_setting_value){.u64 = *setting->u64};
    return (tw_setting_value){.u32 = *setting->u32};
}

void tw_setting_store(const tw_setting *setting, tw_setting_value value) {
    if (setting->on) *setting->on = value.on;
    if (setting->text) *setting->text = value.text;
    if (setting->number) *setting->number = value.number;
    if (setting->u64) *setting->u64 = value.u64;
    if (setting->u32) *setting->u32 = value.u32;
}
