/* Trigonometry from Taylor series. The work is done in doubles, on an argument reduced until the
 * terms left out are far below a float's last bit. */
#include <tickwire/math.h>

static const double PI = 3.14159265358979323846;

enum { SINE_TERMS = 7, ARCTANGENT_TERMS = 8 };

/* From -1/2 to 1/2. */
static double turns_of(double angle) {
    double turns = angle / (2 * PI);
    return turns - floor(turns + 0.5);
}

/* For -3/4 to 3/4 of a turn. */
static float sine_of_turns(double turns) {
    if (turns > 0.25) turns = 0.5 - turns;
    if (turns < -0.25) turns = -0.5 - turns;

    static const double coefficients[SINE_TERMS] = {
        1, -1.0 / 6, 1.0 / 120, -1.0 / 5040, 1.0 / 362880, -1.0 / 39916800, 1.0 / 6227020800};
    double x = turns * (2 * PI);
    double sum = 0;
    for (int i = SINE_TERMS - 1; i >= 0; i--) sum = sum * (x * x) + coefficients[i];
    return (float)(x * sum);
}

float tw_sin(float angle) {
    return sine_of_turns(turns_of(angle));
}

float tw_cos(float angle) {
    return sine_of_turns(0.25 - fabs(turns_of(angle)));
}

/* For 0 to 1. The series converges slowly near 1, so the angle is halved twice first. */
static double arctangent(double x) {
    x /= 1 + sqrt(1 + x * x);
    x /= 1 + sqrt(1 + x * x);

    double sum = 0;
    for (int i = ARCTANGENT_TERMS - 1; i >= 0; i--) sum = 1.0 / (2 * i + 1) - sum * (x * x);
    return 4 * x * sum;
}

float tw_atan2(float y, float x) {
    if (x == 0 && y == 0) return 0;

    double across = fabsf(x);
    double up = fabsf(y);
    double angle = up <= across ? arctangent(up / across) : PI / 2 - arctangent(across / up);
    if (x < 0) angle = PI - angle;
    return (float)(y < 0 ? -angle : angle);
}

static float wrap(double angle) {
    return (float)(fabs(angle) <= TW_PI ? angle : turns_of(angle) * (2 * PI));
}

float tw_angle_wrap(float angle) {
    return wrap(angle);
}

float tw_angle_difference(float from, float to) {
    return wrap((double)to - from);
}

float tw_angle_lerp(float from, float to, float t) {
    return wrap(from + (double)tw_angle_difference(from, to) * t);
}
