/* tickwire-gen and tickwire_schema(), as a game's build uses them. */
#include "support/support.h"

#include "base/memory.h"

#define INCLUDES                                                                                   \
    "-I'" SOURCE_DIR "/base/include' -I'" SOURCE_DIR "/proto/include' -I'" SOURCE_DIR              \
    "/common/ecs/include'"
#define STRICT "-fsyntax-only -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror " INCLUDES

static child process;

static void generate_every_kind(void) {
    assert_ok(run_command(&process, "tickwire-gen '%s/tests/proto/schema/every.schema' -o '%s'",
                          SOURCE_DIR, temp_path("")));
}

TEST(generated_code_compiles_as_strict_c11) {
    generate_every_kind();
    assert_ok(run_command(&process, C_COMPILER " -std=c11 " STRICT " '%s'", temp_path("every.c")));

    const char *empty = temp_text("my-game.schema", "");
    assert_ok(run_command(&process, "tickwire-gen '%s' --output='%s'", empty, temp_path("")));
    assert_ok(
        run_command(&process, C_COMPILER " -std=c11 " STRICT " '%s'", temp_path("my-game.c")));
}

TEST(the_header_compiles_as_strict_cpp17) {
    need_program("c++");
    generate_every_kind();
    const char *user = temp_text("user.cpp", "#include \"every.h\"\n");
    assert_ok(run_command(&process, "c++ -std=c++17 " STRICT " '%s'", user));
}

TEST(the_json_describes_the_structs_that_the_compiler_lays_out) {
    need_program("python3");
    generate_every_kind();
    assert_ok(run_command(&process,
                          "tickwire-gen --json '%s/tests/proto/schema/every.schema' | "
                          "python3 '%s/tests/tools/gen/check_layout.py'",
                          SOURCE_DIR, SOURCE_DIR));
    assert_contains(process.out, "offsetof(");
    assert_ok(run_command(&process, C_COMPILER " -std=c11 " STRICT " -include '%s' '%s'",
                          temp_path("every.h"), temp_text("layout.c", process.out)));
}

TEST(names_that_c_cannot_take_are_errors) {
    static const char *const cases[][2] = {
        {"component A { u8 int }", "game.schema:1:18: 'int' is a keyword"},
        {"struct A { u8 class }", "'class' is a keyword"},
        {"event A { u8 _Bool }", "'_Bool' is a keyword"},
        {"schema static  event Assert {}", "'static_assert' is a keyword"},
        {"schema tw", "reserved"},
        {"schema \"3d\"", "cannot start a C name"},
        {"component A { u8 \"a b\" }", "without quotes"},
        {"tag MaxHP\ntag max_hp", "game.schema:2:5: 'max_hp' collides with 'MaxHP'"},
        {"component Health {} component HealthGet {}", "both make the C name game_health_get"},
        {"enum Team { Red } tag TeamRed", "GAME_TEAM_RED"},
        {"struct Schema { u8 a }", "game_schema"},
        {"enum E { A } event V { E game_e }", "'game_e' collides"},
        {"component {", "game.schema:1:11: expected a name"},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        const char *path = temp_text("game.schema", cases[i][0]);
        assert_int_equal(run_command(&process, "tickwire-gen --check '%s'", path), 1);
        assert_contains(process.err, cases[i][1]);
    }
}

TEST(a_file_of_the_games_own_is_never_replaced) {
    const char *source = temp_text("own.c", "int main(void);");
    const char *schema = temp_text("own.schema", "tag A");
    assert_int_equal(run_command(&process, "tickwire-gen '%s' -o '%s'", schema, temp_path("")), 1);
    assert_contains(process.err, "was not written by tickwire-gen");

    char *kept = read_file(source, NULL);
    assert_string_equal(kept, "int main(void);");
    free(kept);
}

TEST(wrong_usage_and_failure_have_their_own_exit_status) {
    assert_ok(run_command(&process, "tickwire-gen --help"));
    assert_contains(process.out, "Example");
    assert_ok(run_command(&process, "tickwire-gen --version"));
    assert_contains(process.out, tw_version());

    assert_int_equal(run_command(&process, "tickwire-gen"), 2);
    assert_int_equal(run_command(&process, "tickwire-gen a b"), 2);
    assert_int_equal(run_command(&process, "tickwire-gen a -o"), 2);
    assert_int_equal(run_command(&process, "tickwire-gen a --ouput x"), 2);
    assert_contains(process.err, "did you mean --output");
    assert_int_equal(run_command(&process, "tickwire-gen missing.schema"), 1);
    assert_contains(process.err, "missing.schema");
}

TEST(a_build_regenerates_when_the_schema_changes) {
    need_program("cmake");
    temp_text("CMakeLists.txt",
              "cmake_minimum_required(VERSION 3.21)\n"
              "project(level C)\n"
              "add_executable(Tickwire::gen IMPORTED)\n"
              "set_property(TARGET Tickwire::gen PROPERTY IMPORTED_LOCATION \"" BIN_DIR
              "/tickwire-gen\")\n"
              "add_library(Tickwire::ecs INTERFACE IMPORTED)\n"
              "target_compile_options(Tickwire::ecs INTERFACE \"SHELL:" INCLUDES "\")\n"
              "include(\"" SOURCE_DIR "/cmake/TickwireSchema.cmake\")\n"
              "add_library(level STATIC)\n"
              "tickwire_schema(level level.schema)\n");
    temp_text("level.schema", "tag First");
    const char *build = temp_path("build");
    assert_ok(run_command(&process, "cmake -S '%s' -B '%s' -DCMAKE_C_COMPILER=" C_COMPILER,
                          temp_path(""), build));
    assert_ok(run_command(&process, "cmake --build '%s'", build));

    temp_text("level.schema", "tag Second");
    assert_ok(run_command(&process, "cmake --build '%s'", build));
    assert_ok(run_command(&process, "grep LEVEL_SECOND '%s/generated/level/level.h'", build));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generated_code_compiles_as_strict_c11),
        cmocka_unit_test(the_header_compiles_as_strict_cpp17),
        cmocka_unit_test(the_json_describes_the_structs_that_the_compiler_lays_out),
        cmocka_unit_test(names_that_c_cannot_take_are_errors),
        cmocka_unit_test(a_file_of_the_games_own_is_never_replaced),
        cmocka_unit_test(wrong_usage_and_failure_have_their_own_exit_status),
        cmocka_unit_test(a_build_regenerates_when_the_schema_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
