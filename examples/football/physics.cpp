/* Collisions, by Box2D. Its world is built from the components for each tick and then thrown away,
 * so a rollback has nothing else to restore. docs/physics.md gives the reasons. */
#include "rules.h"

#include <box2d/box2d.h>

#include <algorithm>
#include <vector>

namespace {

constexpr int VELOCITY_ITERATIONS = 8, POSITION_ITERATIONS = 3;
constexpr float RESTING_SPEED = 0.01f; /* in m/s and rad/s */

struct mover {
    tw_entity entity;
    b2Body *body;
    football_motion ground;
};

b2Vec2 to_box2d(tw_vec2 v) {
    return {v.x, v.y};
}

tw_vec2 from_box2d(b2Vec2 v) {
    return {v.x, v.y};
}

void add_walls(b2World &physics) {
    b2Vec2 corners[OUTLINE_CORNERS];
    for (int i = 0; i < OUTLINE_CORNERS; i++) corners[i] = to_box2d(outline[i]);
    b2ChainShape chain;
    chain.CreateLoop(corners, OUTLINE_CORNERS);
    b2BodyDef fixed;
    physics.CreateBody(&fixed)->CreateFixture(&chain, 0);
}

void make_ball(b2Body *body) {
    b2CircleShape disc;
    disc.m_radius = BALL_RADIUS;
    body->CreateFixture(&disc, 10)->SetRestitution(0.6f);
    body->SetLinearDamping(0.6f);
    body->SetAngularDamping(1);
    body->SetBullet(true); /* or a car gets a tick's travel into it before they collide */
}

void make_car(b2Body *body) {
    b2PolygonShape box;
    box.SetAsBox(CAR_HALF_LENGTH, CAR_HALF_WIDTH);
    body->CreateFixture(&box, 60)->SetRestitution(0.2f);
}

mover add_mover(b2World &physics, const tw_world *world, tw_entity entity) {
    football_body place = body_in_world(world, entity);
    football_motion own = *football_motion_get(world, entity);
    football_motion ground = ground_motion(world, entity);

    b2BodyDef definition;
    definition.type = b2_dynamicBody;
    definition.position = to_box2d(place.at);
    definition.angle = place.facing;
    definition.linearVelocity = to_box2d(own.velocity) + to_box2d(ground.velocity);
    definition.angularVelocity = own.spin + ground.spin;

    b2Body *body = physics.CreateBody(&definition);
    if (football_ball_has(world, entity)) {
        make_ball(body);
    } else {
        make_car(body);
    }
    return {entity, body, ground};
}

/* The ground's share of the step is taken out again: the platform carries its riders itself. */
void store(tw_world *world, const mover &moved, float dt) {
    b2Vec2 carried = to_box2d(moved.ground.velocity);
    b2Vec2 at = moved.body->GetPosition() - dt * carried;
    b2Vec2 velocity = moved.body->GetLinearVelocity() - carried;
    float facing = moved.body->GetAngle() - dt * moved.ground.spin;
    float spin = moved.body->GetAngularVelocity() - moved.ground.spin;

    /* A body at rest is left alone, or rounding would make it creep, and be sent in every tick. */
    float travel = b2Distance(at, to_box2d(body_in_world(world, moved.entity).at));
    bool rests = b2Max(travel / dt, b2Max(velocity.Length(), b2Abs(spin))) < RESTING_SPEED;
    if (!rests) set_body_in_world(world, moved.entity, {from_box2d(at), facing});
    *football_motion_get(world, moved.entity) =
        rests ? football_motion_default() : football_motion{from_box2d(velocity), spin};
}

/* Notes the bodies that push the ball. */
struct touch_listener : b2ContactListener {
    std::vector<const b2Body *> bodies;

    void PostSolve(b2Contact *contact, const b2ContactImpulse *impulse) override {
        const b2Body *a = contact->GetFixtureA()->GetBody(), *b = contact->GetFixtureB()->GetBody();
        if (impulse->normalImpulses[0] > 0 && (a->IsBullet() || b->IsBullet()))
            bodies.push_back(a->IsBullet() ? b : a);
    }
};

} // namespace

void step_physics(const tw_step *step) {
    touch_listener touches;
    b2World physics({0, 0});
    physics.SetContactListener(&touches);
    add_walls(physics);

    /* The result depends on the order of the bodies. A query's is the same on every machine. */
    tw_query_desc moving = {};
    moving.all[0] = FOOTBALL_MOTION;
    moving.none[0] = FOOTBALL_PLATFORM;
    std::vector<mover> movers;
    for (tw_query q = tw_step_query(step, &moving); tw_query_next(&q);)
        movers.push_back(add_mover(physics, step->world, q.entity));

    physics.Step(step->dt, VELOCITY_ITERATIONS, POSITION_ITERATIONS);

    for (const mover &moved : movers) {
        store(step->world, moved, step->dt);
        if (std::count(touches.bodies.begin(), touches.bodies.end(), moved.body))
            football_touch_emit(step->world, {moved.entity}, tw_to_systems());
    }
}
