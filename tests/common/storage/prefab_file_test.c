#include "support/support.h"

#include "keep.h"

#include <tickwire/storage.h>

static const char clean[] = "[fighter]\n"
                            "Health.hp = 80\n"
                            "Label.text = \"a ;b\"\n"
                            "Label.team = blue\n"
                            "Pose.at.y = 2.5\n"
                            "Pose.turn = 0 1 0 0\n"
                            "Invincible = yes\n"
                            "[boss : fighter]\n"
                            "Health.secret = 7\n"
                            "Invincible = no\n"
                            "Bag.slots[2].item = 9\n"
                            "[empty]\n";

static void assert_reads_as_clean(const char *text) {
    tw_prefabs *prefabs;
    tw_error err;
    if (tw_prefabs_load(&keep_schema, temp_text("p.ini", text), NULL, &prefabs, &err) != TW_OK) {
        fail_msg("%s", err.message);
    }
    const tw_prefab *fighter = tw_prefabs_find(prefabs, "fighter");
    const tw_prefab *boss = tw_prefabs_find(prefabs, "boss");
    assert_non_null(tw_prefabs_find(prefabs, "empty"));
    assert_true(tw_prefab_has(fighter, KEEP_INVINCIBLE) && !tw_prefab_has(boss, KEEP_INVINCIBLE));
    assert_false(tw_prefab_has(fighter, KEEP_BAG));

    const keep_health *health = tw_prefab_get(boss, KEEP_HEALTH);
    const keep_label *label = tw_prefab_get(boss, KEEP_LABEL);
    const keep_pose *pose = tw_prefab_get(boss, KEEP_POSE);
    const keep_bag *bag = tw_prefab_get(boss, KEEP_BAG);
    assert_true(health->hp == 80 && health->secret == 7);
    assert_int_equal(((keep_health *)tw_prefab_get(fighter, KEEP_HEALTH))->secret, 0);
    assert_string_equal(label->text, "a ;b");
    assert_int_equal(label->team, KEEP_TEAM_BLUE);
    assert_true(pose->at.y == 2.5f && pose->turn.y == 1);
    assert_int_equal(bag->slots.count, 3);
    assert_true(bag->slots.items[2].item == 9 && bag->slots.items[2].count == 1);
    tw_prefabs_destroy(prefabs);
}

TEST(a_prefab_inherits_and_overrides) {
    assert_reads_as_clean(clean);
}

TEST(a_file_reads_the_same_however_it_was_saved) {
    assert_reads_as_clean("\xef\xbb\xbf# Fighters\r\n\r\n [ FIGHTER ] \r\n  health . HP=80\r\n"
                          "\tlabel.text=\"a ;b\" ; not \"c\"\r\nLABEL.TEAM = Blue ; a note\r\n"
                          "pose.at.y: 2.50\r\npose.turn = 0 1 0 0\r\ninvincible = TRUE\r\n"
                          "[Boss:Fighter]\r\nHealth.secret = 7\r\nInvincible = 0\r\n"
                          "bag.slots[2].item = 9\r\n[empty]");
}

static void assert_refused(const char *text, const char *message) {
    tw_prefabs *prefabs;
    tw_error err;
    assert_int_equal(tw_prefabs_parse(&keep_schema, text, strlen(text), "p", NULL, &prefabs, &err),
                     TW_ERR_FORMAT);
    assert_null(prefabs);
    assert_contains(err.message, message);
}

TEST(a_mistake_names_its_line_and_the_nearest_name) {
    assert_refused("[a]\nHelth.hp = 1", "p:2: unknown component 'Helth'; did you mean 'Health'?");
    assert_refused("[a]\n\nHealth.ph = 1", "p:3: unknown Health field 'ph'; did you mean 'hp'?");
    assert_refused("[a]\nHealth.hp = 1001", "p:2: Health.hp");
    assert_refused("[a]\nHealth.hp = 1001", "1000");
    assert_refused("[a]\nPose.speed = 2,5", "p:2: Pose.speed");
    assert_refused("[a]\nHealth = 5", "p:2: Health: expected yes or no");
    assert_refused("[a]\nClock.time = 1", "p:2: a prefab cannot hold a singleton");
    assert_refused("[a]\nPing = yes", "p:2: unknown component 'Ping'");
    assert_refused("[a]\nHealth.hp = 1\nhealth.hp = 2", "p:3: health.hp is also set on line 2");
    assert_refused("[base]\n[a : bsae]", "p:2: no prefab 'bsae' stands above this line; did you");
    assert_refused("[a]\n[a]", "p:2: ");
    assert_refused("[]", "p:1: expected a name");
    assert_refused("Health.hp = 1", "p:1: expected [NAME]");
}

TEST(names_that_differ_only_in_case_must_be_exact) {
    const char text[] = "component A { u8 ab  u8 AB }";
    tw_schema *schema;
    tw_prefabs *prefabs;
    tw_error err;
    assert_ok(tw_schema_parse(text, strlen(text), "s", NULL, &schema, NULL));
    assert_int_equal(tw_prefabs_parse(schema, "[p]\nA.Ab=1", 10, "p", NULL, &prefabs, &err),
                     TW_ERR_FORMAT);
    assert_contains(err.message, "more than one");

    assert_ok(tw_prefabs_parse(schema, "[p]\nA.AB=1", 10, "p", NULL, &prefabs, NULL));
    assert_memory_equal(tw_prefab_get(tw_prefabs_find(prefabs, "p"), 1), "\0\1", 2);
    tw_prefabs_destroy(prefabs);
    tw_schema_destroy(schema);
}

static tw_result load(tw_allocator allocator, void *path) {
    tw_prefabs *prefabs;
    tw_result result = tw_prefabs_load(&keep_schema, path, &allocator, &prefabs, NULL);
    tw_prefabs_destroy(prefabs);
    return result;
}

TEST(a_failed_allocation_is_an_error) {
    fail_each_allocation(load, (char *)temp_text("clean.ini", clean));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_prefab_inherits_and_overrides),
        cmocka_unit_test(a_file_reads_the_same_however_it_was_saved),
        cmocka_unit_test(a_mistake_names_its_line_and_the_nearest_name),
        cmocka_unit_test(names_that_differ_only_in_case_must_be_exact),
        cmocka_unit_test(a_failed_allocation_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
