/* A negobus agent. It reads one message on each line of its input, and prints one on each line of its output.
   It concedes from its best outcome to its reservation value as the deadline nears. */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>

#include "utility.h"

#define POINTS 100 /* values of each issue that are tried for the best outcome */

/* The negotiation that is being played. These point into the text of its start message. */
static Json issues, utility;
static double reservation;
static char *start, *best;

/* One of an issue's values, as JSON text. A share of 0 gives the first, and 1 the last. */
static void value_at(Json issue, double share, FILE *text) {
    Json values = json_field(issue, "values");
    if (values) {
        int count = 0;
        for (Json value = json_first(values); value; value = json_next(value)) count++;
        Json value = json_item(values, (int)fmin(count - 1, share * count));
        fprintf(text, "%.*s", json_length(value), value);
    } else {
        double low = json_number(issue, "low"), high = json_number(issue, "high");
        double value = fmin(high, low + share * (high - low));
        fprintf(text, "%.17g", json_is(json_field(issue, "type"), "integer") ? round(value) : value);
    }
}

/* A copy of an outcome with another value for one issue or, without an outcome, each issue's value at `share`. */
static char *changed(Json outcome, int position, double share) {
    char *made;
    size_t size;
    FILE *text = open_memstream(&made, &size);
    int at = 0;
    for (Json issue = json_first(issues); issue; issue = json_next(issue), at++) {
        fputc(at ? ',' : '[', text);
        if (!outcome || at == position) value_at(issue, share, text);
        else fprintf(text, "%.*s", json_length(json_item(outcome, at)), json_item(outcome, at));
    }
    fputc(']', text);
    fclose(text);
    return made;
}

/* Try another value for one issue, and keep it if the outcome is still worth the target. */
static void try_value(char **outcome, int position, double share, double target) {
    char *tried = changed(*outcome, position, share);
    if (worth(issues, utility, tried) >= target) free(*outcome), *outcome = tried;
    else free(tried);
}

static void on_start(Json message) {
    free(start), free(best);
    start = strdup(message);
    issues = json_field(start, "issues");
    utility = json_field(json_field(start, "view"), "utility");
    reservation = json_number(json_field(start, "view"), "reservation");
    srand((unsigned)fmod(json_number(start, "seed"), 4294967296.0));
    best = changed(NULL, 0, 0);
    int position = 0;
    for (Json issue = json_first(issues); issue; issue = json_next(issue), position++)
        for (int point = 1; point <= POINTS; point++)
            try_value(&best, position, (double)point / POINTS, worth(issues, utility, best));
}

/* Prints the move's action. The offer is NULL in the opening turn, and progress runs from 0 to 1. */
static void respond(Json offer, double progress) {
    double most = worth(issues, utility, best);
    double target = fmax(reservation, most - (most - reservation) * progress * progress);
    if (offer && worth(issues, utility, offer) >= target) {
        printf("\"action\": \"accept\"");
    } else if (most < reservation) {
        printf("\"action\": \"walk_away\"");
    } else {
        int count = 0;
        for (Json issue = json_first(issues); issue; issue = json_next(issue)) count++;
        char *outcome = strdup(best);
        for (int tried = 0; tried < count; tried++)
            try_value(&outcome, rand() % count, (double)rand() / RAND_MAX, target);
        printf("\"action\": \"offer\", \"outcome\": %s", outcome);
        free(outcome);
    }
}

static void begin_answer(const char *type, Json message) {
    Json id = json_field(message, "id");
    printf("{\"type\": \"%s\", \"id\": %.*s", type, json_length(id), id);
}

int main(void) {
    setvbuf(stdout, NULL, _IOLBF, 0); /* or else answers would wait in a buffer */
    puts("{\"type\": \"hello\", \"protocol\": 1, \"rules\": [\"private\", \"anl2024\"]}");
    char *message = NULL;
    for (size_t size = 0; getline(&message, &size, stdin) > 0;) {
        Json type = json_field(message, "type");
        if (json_is(type, "start")) {
            on_start(message);
            begin_answer("ready", message);
        } else if (json_is(type, "turn")) {
            begin_answer("move", message);
            printf(", \"turn\": %.0f, ", json_number(message, "turn"));
            respond(json_field(message, "offer"), json_number(message, "progress"));
        } else if (json_is(type, "end")) {
            begin_answer("done", message);
        } else {
            continue;
        }
        puts("}");
    }
}
