/* Reads JSON in place. A value is a pointer to its first character, and NULL stands for null or absent. */
#include <stdlib.h>
#include <string.h>

typedef const char *Json;

/* The character after the value. */
static inline Json json_end(Json at) {
    if (!strchr("\"[{", *at)) return at + strcspn(at, ",]} \t\r\n");
    int depth = 0;
    do {
        if (*at == '"')
            for (at++; *at != '"'; at++) at += *at == '\\';
        else
            depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
        at++;
    } while (depth > 0);
    return at;
}

static inline int json_length(Json value) { return (int)(json_end(value) - value); }

static inline Json json_from(Json at) {
    at += strspn(at, ",: \t\r\n");
    return *at == ']' || *at == '}' ? NULL : at;
}

/* To go through an array: for (Json item = json_first(array); item; item = json_next(item)) */
static inline Json json_first(Json array) { return json_from(array + 1); }
static inline Json json_next(Json item) { return json_from(json_end(item)); }

static inline int json_count(Json array) {
    int count = 0;
    for (Json item = json_first(array); item; item = json_next(item)) count++;
    return count;
}

static inline Json json_item(Json array, int position) {
    Json item = json_first(array);
    while (position--) item = json_next(item);
    return item;
}

/* Whether the value is this text, which must need no escapes. */
static inline int json_is(Json value, const char *text) {
    size_t length = strlen(text);
    return value && *value == '"' && !strncmp(value + 1, text, length) && value[length + 1] == '"';
}

static inline Json json_field(Json object, const char *name) {
    for (Json key = json_first(object); key; key = json_next(json_next(key)))
        if (json_is(key, name)) return *json_next(key) == 'n' ? NULL : json_next(key);
    return NULL;
}

static inline double json_number(Json object, const char *name) { return atof(json_field(object, name)); }

/* For two texts or two numbers. 7 and 7.0 are the same, and "7" is not. */
static inline int json_same(Json a, Json b) {
    return *a == '"' || *b == '"' ? !strncmp(a, b, (size_t)json_length(a)) : atof(a) == atof(b);
}
