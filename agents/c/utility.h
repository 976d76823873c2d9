/* What outcomes are worth, from the issues and the additive utility in a start message. */
#include <math.h>

#include "json.h"

/* A curve is linear between its points, and flat before the first and after the last. */
static inline double curve_at(Json points, double value) {
    double x0 = NAN, y0 = NAN;
    for (Json point = json_first(points); point; point = json_next(point)) {
        double x = atof(json_item(point, 0)), y = atof(json_item(point, 1));
        if (value <= x) return isnan(x0) ? y : y0 + (y - y0) * (value - x0) / (x - x0);
        x0 = x, y0 = y;
    }
    return y0;
}

/* What one issue's value adds. */
static inline double term_worth(Json issue, Json term, Json value) {
    double weight = json_number(term, "weight");
    Json points = json_field(term, "points");
    if (points) return weight * curve_at(points, atof(value));
    Json score = json_first(json_field(term, "scores"));
    for (Json listed = json_first(json_field(issue, "values")); !json_same(listed, value); listed = json_next(listed))
        score = json_next(score);
    return weight * atof(score);
}

static inline double worth(Json issues, Json utility, Json outcome) {
    double total = json_number(utility, "offset");
    Json term = json_first(json_field(utility, "terms")), value = json_first(outcome);
    for (Json issue = json_first(issues); issue; issue = json_next(issue)) {
        total += term_worth(issue, term, value);
        term = json_next(term), value = json_next(value);
    }
    return json_field(utility, "cap") ? fmin(total, json_number(utility, "cap")) : total;
}
