#include "shell.h"

static const char clean[] = "tick,entity,generation,Pos.x,Pos.hp,Name.text,Dead\n"
                            "0,1,1,1.5,1000,Zoë,\n"
                            "0,2,1,-1234.25,7,\"a, \"\"b\"\"\",1\n"
                            "1,2,1,,,,1\n";

static const char clean_schema[] =
    "component Pos { f32 x  i32 hp [min = 0, max = 1000]  u8 luck [server_only] }\n"
    "component Name { string text [max = 8] }  tag Dead\n"
    "event Kill { entity victim }\n";

static const char *round_trip(const char *csv, const char *schema) {
    import_as("t", csv, schema);
    return shell(0, "tw export t.twr").out;
}

TEST(with_no_schema_nothing_is_lost) {
    static const char csv[] =
        "tick,entity,generation,N.f32,N.f64,N.big,N.mixed,N.u64,N.i64,N.zero,N.odd,R.to,S.text,"
        "Tag\n"
        "0,0,1,-3694.35352,0.1,16777217,16777217,18446744073709551615,-9223372036854775808,-0,nan,"
        "0:0,',1\n"
        "0,16777215,4294967295,1.60000018e-05,1e300,-5,0.5,0,9223372036854775807,0,-inf,7:3,'007,\n"
        "7,3,9,,,,,,,,,,,\n"
        "8,3,2,,,,,,,,,,'tis,\n"
        "18446744073709551615,3,2,,,,,,,,,3:2,,\n";
    assert_string_equal(round_trip(csv, NULL), csv);

    const char *schema = shell(0, "tw info t.twr").out;
    const char *const kinds[] = {"f32 f32",   "f64 f64",     "i32 big",  "f64 mixed",
                                 "u64 u64",   "i64 i64",     "f32 zero", "f32 odd",
                                 "entity to", "string text", "tag Tag"};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) assert_contains(schema, kinds[i]);
}

TEST(numbers_that_no_kind_holds_are_kept_as_text_with_a_warning) {
    temp_text("in.csv", "tick,entity,A.wide,A.stray\n0,0,-1,5\n1,0,18446744073709551615,n/a\n");
    child result = shell(0, "tw import in.csv -o - | tw export -");
    assert_contains(result.out, "0,0,1,'-1,'5\n1,0,1,'18446744073709551615,n/a\n");
    assert_contains(result.err, "column 3 (A.wide) is kept as text");
    assert_contains(result.err, "row 2 has a number, but row 3 does not");
    assert_contains(round_trip("tick,entity,A.tiny,A.zero\n0,0,1e-400,0e-400\n", NULL),
                    ",'1e-400,0\n");
}

TEST(without_generations_an_index_that_returns_is_a_new_entity) {
    assert_string_equal(round_trip("tick,entity\n0,5\n0,1\n1,1\n2,5\n2,1\n4,1\n", NULL),
                        "tick,entity,generation\n0,1,1\n0,5,1\n1,1,1\n2,1,1\n2,5,2\n4,1,1\n");
    assert_string_equal(round_trip("tick,entity\n10,0\n10,1\n20,0\n35,1\n35,0\n", NULL),
                        "tick,entity,generation\n10,0,1\n10,1,1\n20,0,1\n35,0,1\n35,1,2\n");
}

TEST(every_kind_of_field_is_stable_with_its_schema_and_without) {
    static const char schema[] =
        "enum Team { Red, Blue }  struct Slot { u16 item }\n"
        "component A { bool on  i8 small  u64 large  Team team  f32 exact  f64 wide\n"
        "              f32 ranged [min = -1, max = 1, step = 0.1]  angle facing  quat turn\n"
        "              vec2 at  entity to  string name [max = 9]  Slot bag[..2]  u8 pair[2] }\n"
        "component Hidden { u8 x [server_only] }  singleton Round { u8 number }\n";
    static const char csv[] =
        "tick,entity,A.on,A.small,A.large,A.team,A.exact,A.wide,A.ranged,A.facing,A.turn,A.at.x,"
        "A.to,A.name,A.bag.count,A.bag[0].item,A.pair[1],Hidden,Round.number\n"
        "0,0,TRUE,-128,18446744073709551615,blue,0.1,0.1,0.32,1,-0.1 0.2 0.3 "
        "0.9,3e38,1:1,,1,65535,9,1,\n"
        "0,1,,,,,,,,,,,,,,,,,4\n"
        "1,0,0,127,0,Red,1e-45,5e-324,-1,-3,0 0 0 1,-0,0:0,3:1,0,0,0,,5\n";
    const char *first = round_trip(csv, schema);
    assert_contains(first, "0,0,1,1,-128,18446744073709551615,Blue,0.100000001,0.1,0.3,");
    assert_contains(first, ",1:1,',1,65535,0,0,9,1,\n");
    assert_contains(first, ",0:0,'3:1,0,0,0,0,0,,5\n");

    shell(0, "mv t.twr first.twr");
    assert_string_equal(round_trip(first, schema), first);
    shell(0, "tw diff first.twr t.twr");
    assert_string_equal(round_trip(first, NULL), first);
    shell(0, "tw diff first.twr t.twr");
}

TEST(a_table_reads_the_same_however_it_was_saved) {
    const char *const saved[] = {
        "\xEF\xBB\xBFtick;entity;Pos.x;Pos.hp;Name.text;Dead\r\n0;1;1,5;1.000;Zoë;\r\n"
        "0;2;-1.234,25;7;\"a, \"\"b\"\"\";1\r\n1;2;;;;1",
        "\"Final\" match, 2 May\n\nTICK\tEntity\tPos.x\tPos.hp\tName.text\tDead\t\n\t\t\n"
        "0\t2\t−1 234.25\t7.0\ta, "
        "\"b\"\tTRUE\t\n0\t1\t+1.5\t1,000\tZoë\t0\t\n\n1\t2\t\t\t\t1\t\n\n",
        "\"entity\",\"tick\",\"Pos.x\",\"Pos.hp\",\"Name.text\",\"Dead\"\r"
        "\"1\",\"0\",\"1,5\",\"1000\",\"Zoë\",\"\"\r\"2\",\"0\",\"-1234,25\",\"7\",\"a, "
        "\"\"b\"\"\",\"1\"\r"
        "\"2\",\"1\",\"\",\"\",\"\",\"1\"\r",
        "tick, entity, Pos.x, Pos.hp, Name.text, Dead\n0, 1, 15e-1, 1000, Zoë, \n"
        "0, 2, -1234.25, 7, \"a, \"\"b\"\"\" , 1\n1, 2, , , , 1\n",
        /* pandas' to_csv, then R's write.csv */
        ",tick,entity,Pos.x,Pos.hp,Name.text,Dead\n0,0,1,1.5,1000.0,Zoë,\n"
        "1,0,2,-1234.25,7.0,\"a, \"\"b\"\"\",1.0\n2,1,2,,,,1.0\n",
        "\"\",\"tick\",\"entity\",\"Pos.x\",\"Pos.hp\",\"Name.text\",\"Dead\"\n"
        "\"1\",0,1,1.5,1000,\"Zoë\",NA\n\"2\",0,2,-1234.25,7,\"a, \"\"b\"\"\",1\n"
        "\"3\",1,2,NA,NA,\"\",1\n",
    };
    for (size_t i = 0; i < sizeof saved / sizeof *saved; i++) {
        assert_string_equal(round_trip(saved[i], NULL), clean);
        assert_string_equal(round_trip(saved[i], clean_schema), clean);
    }

    assert_string_equal(round_trip("dead,POS.HP,name.TEXT,pos.X,entity,tick\n,1000,Zoë,1.5,1,0\n"
                                   "1,7,\"a, \"\"b\"\"\",-1234.25,2,0\n1,,,,2,1\n",
                                   clean_schema),
                        clean);
}

TEST(utf16_is_read_from_a_pipe) {
    need_program("iconv");
    temp_text("in.csv", "\xEF\xBB\xBFtick\tentity\tA.b\n0\t0\té€🙂\n");
    assert_contains(
        shell(0, "iconv -f UTF-8 -t UTF-16LE in.csv | tw import - -o - | tw export -").out,
        "0,0,1,é€🙂\n");
    assert_contains(
        shell(0, "iconv -f UTF-8 -t UTF-16BE in.csv | tw import - -o - | tw export -").out,
        "0,0,1,é€🙂\n");
}

TEST(a_quoted_empty_cell_is_an_empty_string) {
    assert_contains(round_trip("tick,entity,A.b,B.c\n0,0,\"\",\" \"\n", NULL), "0,0,1,',\"' \"\n");
    assert_contains(round_trip("tick,entity,A.b\n0,0,x\n0,1,\"\"\n0,2,\n", NULL),
                    "0,1,1,'\n0,2,1,\n");
}

TEST(na_is_text_unless_it_is_bare_where_text_is_quoted) {
    assert_contains(round_trip("tick,entity,A.b\n0,0,NA\n", NULL), "0,0,1,NA\n");
    assert_contains(round_trip("\"tick\",\"entity\",\"A.b\"\n0,0,\"NA\"\n0,1,NA\n", NULL),
                    "0,0,1,NA\n0,1,1,\n");
}

TEST(an_ambiguous_number_is_settled_by_a_flag) {
    temp_text("in.csv", "tick;entity;A.b\n0;0;1.234\n");
    assert_contains(shell(1, "tw import in.csv -o a.twr").err,
                    "row 2, column 3 (A.b): '1.234' is ambiguous");
    assert_contains(shell(0, "tw import in.csv -o - --decimal point | tw export -").out,
                    ",1.234\n");
    assert_contains(shell(0, "tw import in.csv -o - --decimal comma | tw export -").out, ",1234\n");
}

typedef struct mistake {
    const char *csv, *message;
} mistake;

static void check_mistakes(const mistake *mistakes, const char *line) {
    for (; mistakes->csv; mistakes++) {
        temp_text("in.csv", mistakes->csv);
        assert_contains(shell(1, line).err, mistakes->message);
        shell(1, "test -e bad.twr");
    }
}

TEST(a_mistake_names_its_row_and_column_and_leaves_no_file) {
    const mistake mistakes[] = {
        {"", "has no header"},
        {"\x1F\x8B\x08", "has no header: expected plain CSV text"},
        {"\xFF\xFE\x41\xD8\x41\x41", "is not valid UTF-16"},
        {"\xFF\xFE\x41\x41\x41", "is not valid UTF-16"},
        {"0,0,5\ntick,entity,A.x\n1,0,5\n", "row 1: it has a tick and an entity, but stands above"},
        {"\"My\" match\n\nx;1,0;\"0\"\nA.x;entity;tick", "row 3: it has a tick and an entity"},
        {"0,0,\"a\"b\ntick,entity,A.x\n", "above the header in row 2"},
        {",tick,entity\nAda,0,0\n", "column 1: 'Ada' is in a column that the header does not name"},
        {"time,id\n0,0\n", "has no header"},
        {"tick,entity\n0,4\n\n0,4\n",
         "row 4, column 2 (entity): a duplicate: entity 4 is in tick 0 already, in row 2"},
        {"tick,entity\n5,0\n4,0\n", "row 3, column 1 (tick): ticks are out of order"},
        {"tick,entity\n-1,0\n", "row 2, column 1 (tick): expected a whole number"},
        {"tick,entity\n0,16777216\n",
         "row 2, column 2 (entity): expected a whole number from 0 to 16777215"},
        {"tick,entity,generation\n0,0,0\n",
         "column 3 (generation): expected a whole number from 1"},
        {"tick,entity,A.x,A.y\n0,0,1,\n",
         "row 2, column 4 (A.y): it is empty, though A.x has a value"},
        {"tick,entity,A.x,a.X\n", "row 1, column 4 (a.X): it repeats column 3"},
        {"tick,entity,A.\n", "row 1, column 3 (A.): expected Component.field"},
        {"tick,entity,hp\n0,0,50\n", "row 2, column 3 (hp): expected a tag's 1 or nothing"},
        {"tick,entity,A.x\n0,0,1,5\n",
         "row 2, column 4: '5' is in a column that the header does not name"},
        {"tick,entity,A.x\n0,0\n", "row 2, column 3 (A.x): the row ends before this column"},
        {"tick,entity,A.x\n0,0,\"open\n",
         "row 2, column 3 (A.x): a quote is opened and not closed"},
        {"tick,entity,A.x\n0,0,\"a\"b\n", "row 2, column 3 (A.x): text follows a closing quote"},
        {"tick,entity,A.x\n0,0,Zo\xEB\n", "'Zo\\xeb' is not UTF-8"},
        {"tick;entity;A.x\n0;0;1.5\n1;0;2,5\n",
         "row 3, column 3 (A.x): '2,5' has a decimal comma, but '1.5' in row 2"},
        {0},
    };
    check_mistakes(mistakes, "tw import in.csv -o bad.twr");
}

TEST(what_does_not_fit_the_schema_is_named) {
    temp_text("in.schema",
              "component A { u8 x [max = 9]  u8 y [server_only] }  singleton S { u8 n }"
              "component L { u8 bag[..2] }");
    const mistake mistakes[] = {
        {"tick,entity,A.x\n0,0,10\n",
         "row 2, column 3 (A.x): expected a whole number from 0 to 9, found '10'"},
        {"tick,entity,L.bag.count,L.bag[1]\n0,0,1,7\n",
         "column 4 (L.bag[1]): it has a value, but L.bag.count ends the list"},
        {"tick,entity,L.bag[0]\n0,0,7\n", "column 3 (L.bag[0]): it has a value, but"},
        {"tick,entity,A.z\n", "row 1, column 3 (A.z): the schema has no such field"},
        {"tick,entity,A.y\n", "row 1, column 3 (A.y): it is server_only"},
        {"tick,entity,A.x,a.x\n", "column 4 (a.x): it repeats column 3"},
        {"tick,entity,S.n\n0,0,1\n0,1,1\n",
         "row 3, column 3 (S.n): entity 0 holds this singleton already"},
        {0},
    };
    check_mistakes(mistakes, "tw import in.csv -o bad.twr --schema in.schema");
}

TEST(a_file_is_replaced_only_with_force_and_only_by_a_whole_one) {
    temp_text("good.csv", clean);
    temp_text("bad.csv", "tick,entity\n1,0\n0,0\n");
    temp_text("kept.twr", "precious");
    assert_contains(shell(1, "tw import good.csv -o kept.twr").err, "--force");
    assert_contains(shell(1, "tw import bad.csv -o kept.twr --force").err, "bad.csv");
    assert_string_equal(shell(0, "cat kept.twr").out, "precious");

    assert_contains(shell(2, "tw import good.csv -o good.csv --force").err, "the input itself");
    shell(2, "ln good.csv hard.csv && tw import good.csv -o ./hard.csv --force");
    shell(2, "tw import bad.csv --schema good.csv -o ./good.csv --force");
    if (!getenv("TICKWIRE_PROGRAMS")) /* Wine cannot tell which file a Linux shell has opened */
        assert_contains(shell(1, "tw import - -o good.csv --force < good.csv").err,
                        "a standard stream");
    assert_string_equal(shell(0, "cat good.csv").out, clean);

    shell(0, "tw import good.csv -o kept.twr --force --tick-rate 25");
    assert_contains(shell(0, "tw info kept.twr --json").out, "\"tick_rate\":25");
    assert_contains(shell(1, "tw import good.csv -o no/such.twr").err, "cannot write no/such.twr");
    assert_contains(shell(1, "tw import absent.csv -o new.twr").err, "cannot open absent.csv");
}

TEST(a_title_that_could_be_data_is_left_out_with_a_warning) {
    temp_text("in.csv", "Final,,\n0,,5\ntick,entity,A.x\n1,0,5\n");
    const char *said = shell(0, "tw import in.csv -o titled.twr").err;
    assert_contains(said, "row 2 is taken for a title");
    assert_lacks(said, "row 1 ");
}

TEST(utf16_is_whole_where_a_pair_spans_two_blocks) {
    need_program("iconv");
    static char csv[1 << 15] = "tick,entity,generation,A.b\n";
    for (int i = 0; i < 400; i++) {
        size_t size = strlen(csv);
        snprintf(csv + size, sizeof csv - size,
                 "%d,0,1,🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂\n", i);
    }
    temp_text("in.csv", csv);
    assert_string_equal(
        shell(0, "iconv -f UTF-8 -t UTF-16 in.csv | tw import - -o - | tw export -").out, csv);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_no_schema_nothing_is_lost),
        cmocka_unit_test(numbers_that_no_kind_holds_are_kept_as_text_with_a_warning),
        cmocka_unit_test(without_generations_an_index_that_returns_is_a_new_entity),
        cmocka_unit_test(every_kind_of_field_is_stable_with_its_schema_and_without),
        cmocka_unit_test(a_table_reads_the_same_however_it_was_saved),
        cmocka_unit_test(utf16_is_read_from_a_pipe),
        cmocka_unit_test(a_quoted_empty_cell_is_an_empty_string),
        cmocka_unit_test(na_is_text_unless_it_is_bare_where_text_is_quoted),
        cmocka_unit_test(an_ambiguous_number_is_settled_by_a_flag),
        cmocka_unit_test(a_mistake_names_its_row_and_column_and_leaves_no_file),
        cmocka_unit_test(what_does_not_fit_the_schema_is_named),
        cmocka_unit_test(a_file_is_replaced_only_with_force_and_only_by_a_whole_one),
        cmocka_unit_test(a_title_that_could_be_data_is_left_out_with_a_warning),
        cmocka_unit_test(utf16_is_whole_where_a_pair_spans_two_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
