/* bench-codec [RECORDING...]: the record codec beside a plain bit-packer, on the same updates.
 *
 * The codec has the set that a trainer settles on while it watches the match. Each figure is the
 * best of several rounds, in which the four loops take turns. Both send owner-only fields. */
#include "plain.h"
#include "scene.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/prefetch.h"
#include "proto/trainer.h"
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 25, PREFETCH_AHEAD = 8 };

typedef struct contest {
    const match *scene;
    tw_codebook *codebook;
    uint8_t *bytes;
    size_t capacity, size;
    uint32_t *row;
} contest;

typedef struct result {
    double write_ns, read_ns, bytes; /* for each update */
} result;

static tw_entry_header step_of(const update *next) {
    return (tw_entry_header){TW_OP_UPDATE, next->skip};
}

static tw_codebook *tune(const match *scene) {
    tw_error err;
    tw_trainer *trainer;
    tw_codebook *codebook, *better;
    require(tw_codebook_create(scene->layout, &codebook, &err), &err);
    require(tw_trainer_create(scene->layout, &trainer, &err), &err);

    for (const update *next = scene->updates; next < scene->updates + scene->count; next++) {
        tw_trainer_note(trainer, step_of(next), &next->record);
        if (!next->ends_tick) continue;
        require(tw_trainer_tick(trainer, codebook, &better, &err), &err);
        if (!better) continue;
        tw_codebook_destroy(codebook);
        codebook = better;
    }
    tw_trainer_destroy(trainer);
    return codebook;
}

static const tw_delta *record_ahead(const match *scene, uint32_t i) {
    return &scene->updates[TW_MIN(i + PREFETCH_AHEAD, scene->count - 1)].record;
}

/* As a server does. */
static void prefetch_row(const uint32_t *row) {
    tw_prefetch(row, 2 * TW_CACHE_LINE);
}

static void write_all(contest *run, bool plain) {
    const match *scene = run->scene;
    tw_bit_writer writer = {.data = run->bytes, .capacity = run->capacity};
    for (uint32_t i = 0; i < scene->count; i++) {
        const update *next = &scene->updates[i];
        prefetch_row(record_ahead(scene, i)->row);
        if (plain) {
            plain_write(&writer, scene->layout, next->index, next->record.row);
        } else {
            prefetch_row(record_ahead(scene, i)->base);
            tw_entry_header_write(&writer, run->codebook, step_of(next));
            tw_delta_write(&writer, run->codebook, &next->record);
        }
    }
    run->size = tw_bits_finish(&writer);
}

/* With `check`, returns whether it read what was written. */
static bool read_all(const contest *run, bool plain, bool check) {
    const match *scene = run->scene;
    tw_bit_reader reader = {.data = run->bytes, .size = run->size};
    for (uint32_t i = 0; i < scene->count; i++) {
        const update *next = &scene->updates[i];
        uint32_t index, words;
        if (plain) {
            words = plain_read(&reader, scene->layout, &index, run->row);
        } else {
            prefetch_row(record_ahead(scene, i)->base);
            tw_entry_header_read(&reader, run->codebook);
            words = tw_delta_read(&reader, run->codebook, &next->record, run->row);
        }
        if (check && (!words || memcmp(run->row + 1, next->record.row + 1, (words - 1) * 4) != 0))
            return false;
    }
    return tw_bits_ended(&reader);
}

static void time_round(contest *run, bool plain, result *best) {
    uint64_t start_ns = tw_thread_cpu_ns();
    write_all(run, plain);
    uint64_t written_ns = tw_thread_cpu_ns();
    read_all(run, plain, false);
    uint64_t read_ns = tw_thread_cpu_ns();

    double count = run->scene->count;
    if (best->bytes == 0) {
        if (!read_all(run, plain, true)) give_up("what was read is not what was written");
        *best = (result){1e9, 1e9, (double)run->size / count};
    }
    best->write_ns = TW_MIN(best->write_ns, (double)(written_ns - start_ns) / count);
    best->read_ns = TW_MIN(best->read_ns, (double)(read_ns - written_ns) / count);
}

static void run_scene(const char *name, match *scene) {
    if (!scene->count) give_up("the recording has no updates");

    contest run = {.scene = scene, .codebook = tune(scene)};
    for (uint32_t i = 0; i < scene->count; i++) {
        size_t raw_bits = 32 * (size_t)tw_stored_row_words(scene->updates[i].record.row);
        run.capacity +=
            (TW_ENTRY_HEADER_MAX_BITS + tw_delta_max_bits(scene->layout, raw_bits)) / 8 + 1;
    }
    run.bytes = malloc(run.capacity + TW_BITS_SLACK);
    run.row = calloc(scene->layout->max_row_words, sizeof *run.row);
    if (!run.bytes || !run.row) give_up("out of memory");

    result plain = {0}, coded = {0};
    for (int round = 0; round < ROUNDS; round++) {
        time_round(&run, true, &plain);
        time_round(&run, false, &coded);
    }
    printf("%-24s %6.1f %6.1f   %6.1f %6.1f %5.2f   %6.1f %6.1f %5.2f\n", name, plain.bytes,
           coded.bytes, plain.write_ns, coded.write_ns, coded.write_ns / plain.write_ns,
           plain.read_ns, coded.read_ns, coded.read_ns / plain.read_ns);

    free(run.row);
    free(run.bytes);
    tw_codebook_destroy(run.codebook);
    scene_free(scene);
}

int main(int argc, char **argv) {
    if (argc > 1 && argv[1][0] == '-') {
        puts("usage: bench-codec [RECORDING...]");
        return strcmp(argv[1], "--help") == 0 ? 0 : 2;
    }

    printf("%-24s %13s   %19s   %19s\n", "for each update", "bytes", "encode, ns", "decode, ns");
    printf("%-24s %6s %6s   %6s %6s %5s   %6s %6s %5s\n", "", "plain", "codec", "plain", "codec",
           "ratio", "plain", "codec", "ratio");

    match scene;
    scene_of_movers(&scene);
    run_scene("movers", &scene);
    for (int i = 1; i < argc; i++) {
        const char *slash = strrchr(argv[i], '/');
        scene_of_recording(&scene, argv[i]);
        run_scene(slash ? slash + 1 : argv[i], &scene);
    }
    return 0;
}
