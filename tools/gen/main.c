/* The command line of tickwire-gen. */
#include "gen.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/text.h"
#include <tickwire/settings.h>

#include <stdio.h>
#include <string.h>

static const char BANNER[] = "/* Written by tickwire-gen. Change the schema, not this file. */\n";

typedef struct options {
    const char *schema_path, *folder;
    bool check, json;
} options;

/* The file's name, less its folders and its extension. It has to stand in an #include line. */
static tw_result find_stem(const char *path, c_name *out, tw_error *err) {
    const char *name = tw_path_name(path);
    const char *dot = strrchr(name, '.');
    snprintf(out->text, sizeof out->text, "%.*s", (int)(dot ? (size_t)(dot - name) : strlen(name)),
             name);

    c_name shown;
    tw_printable(out->text, shown.text, sizeof shown.text);
    if (*out->text && strcmp(shown.text, out->text) == 0 && !strpbrk(out->text, "\"\\?")) {
        return TW_OK;
    }
    return tw_fail(err, TW_ERR_ARGUMENT, "%s: no header can take this file's name", path);
}

/* Only what this program wrote is replaced: a game may have a game.c of its own. */
static tw_result check_replaceable(const char *path, const char *schema_path, tw_error *err) {
    if (tw_file_same(path, schema_path))
        return tw_fail(err, TW_ERR_EXISTS, "%s is the schema itself", path);
    tw_result result = tw_file_check_writable(path, TW_FILE_OVERWRITE, err);
    if (result != TW_OK || !tw_file_exists(path)) return result;

    tw_buffer old = {0};
    result = tw_file_read(path, SIZE_MAX / 2, &old, err);
    if (result == TW_OK && old.size > 0 &&
        strncmp((char *)old.data, BANNER, strlen(BANNER) - 1) != 0) {
        result = tw_fail(err, TW_ERR_EXISTS,
                         "%s was not written by tickwire-gen; move it, or choose another --output",
                         path);
    }
    tw_buffer_free(&old);
    return result;
}

static tw_result write_files(const generator *gen, const options *chosen, tw_error *err) {
    enum { HEADER, SOURCE, FILES };
    tw_buffer paths[FILES] = {0};
    tw_buffer texts[FILES] = {0};
    tw_result result = TW_OK;

    for (int i = 0; i < FILES && result == TW_OK; i++) {
        tw_put_format(&paths[i], "%s/%s.%s", chosen->folder, gen->stem, i == HEADER ? "h" : "c");
        tw_put_format(&texts[i], "%s", BANNER);
        (i == HEADER ? write_header : write_tables)(gen, &texts[i]);
        result = paths[i].failed || texts[i].failed
                     ? tw_no_memory(err)
                     : check_replaceable((char *)paths[i].data, chosen->schema_path, err);
    }
    if (result == TW_OK && tw_file_same((char *)paths[HEADER].data, (char *)paths[SOURCE].data)) {
        result = tw_fail(err, TW_ERR_EXISTS, "%s and %s are one file", (char *)paths[HEADER].data,
                         (char *)paths[SOURCE].data);
    }
    for (int i = 0; i < FILES; i++) {
        if (result == TW_OK) {
            result = tw_file_write((char *)paths[i].data, texts[i].data, texts[i].size,
                                   TW_FILE_OVERWRITE, err);
        }
        tw_buffer_free(&paths[i]);
        tw_buffer_free(&texts[i]);
    }
    return result;
}

static tw_result print_json(const generator *gen, tw_error *err) {
    tw_buffer text = {0};
    write_json(gen, &text);
    tw_result result = text.failed ? tw_no_memory(err) : TW_OK;
    if (result == TW_OK && (fwrite(text.data, 1, text.size, stdout) < text.size || fflush(stdout)))
        result = tw_fail(err, TW_ERR_IO, "cannot write the output");
    tw_buffer_free(&text);
    return result;
}

static tw_result generate(const options *chosen, tw_error *err) {
    const char *path = chosen->schema_path;
    tw_buffer text = {0};
    tw_schema *schema = NULL;
    c_name stem;

    tw_result result = tw_file_read(path, TW_SCHEMA_MAX_TEXT_BYTES, &text, err);
    tw_schema_text source = {(const char *)text.data, text.size, path};
    if (result == TW_OK) result = find_stem(path, &stem, err);
    if (result == TW_OK)
        result = tw_schema_parse(source.text, source.size, path, NULL, &schema, err);

    generator gen = {.source = source, .schema = schema, .stem = stem.text};
    if (result == TW_OK) result = choose_names(&gen, err);
    if (result == TW_OK && !chosen->check)
        result = chosen->json ? print_json(&gen, err) : write_files(&gen, chosen, err);

    tw_schema_destroy(schema);
    tw_buffer_free(&text);
    return result;
}

int main(int argc, char **argv) {
    options chosen = {.folder = "."};
    const tw_setting flags[] = {
        {"output", "FOLDER", "where to write them", .text = &chosen.folder, .letter = 'o'},
        {"check", NULL, "report mistakes, and write nothing", .on = &chosen.check},
        {"json", NULL, "print the structs as JSON, for a binding generator, and write no file",
         .on = &chosen.json},
        {0}};
    const tw_settings_desc desc = {
        .program = "tickwire-gen",
        .arguments = "SCHEMA",
        .summary =
            "Turns NAME.schema into NAME.h and NAME.c: structs, accessors and descriptor tables.",
        .example = "tickwire-gen game.schema --output build",
        .settings = flags,
        .min_arguments = 1,
        .max_arguments = 1};
    tw_settings *settings;
    int status = tw_settings_read(&desc, argc, argv, &settings);
    if (!settings) return status;

    tw_error err;
    chosen.schema_path = tw_settings_argument(settings, 0);
    if (!*chosen.folder) {
        fputs("tickwire-gen: --output needs a folder\n", stderr);
        status = TW_EXIT_USAGE;
    } else if (generate(&chosen, &err) != TW_OK) {
        /* With no program name first, so that editors find file:line:column. */
        fprintf(stderr, "%s\n", err.message);
        status = TW_EXIT_FAILED;
    }
    tw_settings_destroy(settings);
    return status;
}
