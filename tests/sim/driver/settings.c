/* Reads the GPUSIM_* variables. */
#include "sim.h"

#include <ctype.h>
#include <unistd.h>

struct settings settings;

#define PREFIX "GPUSIM_"

static _Noreturn void reject(const char *variable, const char *text)
{
    fprintf(stderr, "gpusim: " PREFIX "%s=%s is not understood\n", variable, text);
    _exit(2);
}

/* Reads a number and moves past it. */
static bool scan_number(const char **text, uint64_t *number)
{
    static const char units[] = "KMGT";
    char *end;
    if (!isdigit((unsigned char)**text))
        return false;
    *number = strtoull(*text, &end, 10);
    const char *unit = *end ? strchr(units, *end) : NULL;
    if (unit)
        *number <<= 10 * (unit - units + 1);
    *text = unit ? end + 1 : end;
    return true;
}

static bool parse_number(const char *text, uint64_t *number)
{
    return scan_number(&text, number) && !*text;
}

static bool parse_choice(const char *text, const char *const *choices, uint64_t *index)
{
    for (*index = 0; choices[*index]; ++*index) {
        if (strcmp(text, choices[*index]) == 0)
            return true;
    }
    return false;
}

static bool scan_version(const char **text, uint64_t *version)
{
    uint64_t major, minor;
    if (!scan_number(text, &major) || *(*text)++ != '.' || !scan_number(text, &minor))
        return false;
    *version = 1000 * major + 10 * minor;
    return true;
}

static bool parse_driver(const char *text)
{
    uint64_t version = 0;
    bool good = scan_version(&text, &version) && !*text;
    settings.version = (int)version;
    return good;
}

/* A value for each device. The last one stands for the remaining devices too. */
static bool parse_list(const char *text, bool (*scan)(const char **, uint64_t *), uint64_t *values)
{
    for (int first = 0; first < GPUSIM_MAX_DEVICES; first++, text++) {
        uint64_t value;
        if (!scan(&text, &value))
            return false;
        for (int device = first; device < GPUSIM_MAX_DEVICES; device++)
            values[device] = value;
        if (*text != ',')
            break;
    }
    return !*text;
}

/* A list of [NAME:]N[+]:CODE. */
static bool parse_failures(const char *text)
{
    for (;; text++) {
        char name[64] = "";
        uint64_t nth, code;
        if (isalpha((unsigned char)*text)) {
            int length = (int)strcspn(text, ":");
            snprintf(name, sizeof name, "%.*s", length, text);
            text += length;
            if (*text++ != ':' || !entry_exists(name))
                return false;
        }
        if (!scan_number(&text, &nth))
            return false;
        bool forever = *text == '+';
        text += forever;
        if (*text++ != ':' || !scan_number(&text, &code))
            return false;
        failure_add(*name ? name : NULL, nth, forever ? GPUSIM_FOREVER : 1, (CUresult)code);
        if (*text != ',')
            return !*text;
    }
}

static bool keep(const char *text, const char **field)
{
    *field = strdup(text);
    return *field != NULL;
}

static bool apply(const char *variable, const char *text)
{
#define AS_NUMBER(field, name, fallback) {#name, &settings.field, {NULL}},
#define AS_CHOICE(field, name, ...) {#name, &settings.field, {__VA_ARGS__}},
    static const struct {
        const char *variable;
        uint64_t *field;
        const char *choices[4];
    } rows[] = {NUMBER_SETTINGS(AS_NUMBER) CHOICE_SETTINGS(AS_CHOICE)};

    for (size_t i = 0; i < COUNT(rows); i++) {
        if (strcmp(variable, rows[i].variable) != 0)
            continue;
        return rows[i].choices[0] ? parse_choice(text, rows[i].choices, rows[i].field)
                                  : parse_number(text, rows[i].field);
    }
    if (strcmp(variable, "DRIVER") == 0)
        return parse_driver(text);
    if (strcmp(variable, "MEMORY") == 0)
        return parse_list(text, scan_number, settings.memory);
    if (strcmp(variable, "CAPABILITY") == 0)
        return parse_list(text, scan_version, settings.capability);
    if (strcmp(variable, "FAIL") == 0)
        return parse_failures(text);
    if (strcmp(variable, "FUTURE") == 0)
        return entry_exists(text) && keep(text, &settings.future);
    if (strcmp(variable, "STATS") == 0)
        return keep(text, &settings.stats);
    if (strcmp(variable, "SHARED_DEVICES") == 0)
        return keep(text, &settings.shared_devices);
    /* These are the simulated profiling library's. */
    return strncmp(variable, "CUPTI", strlen("CUPTI")) == 0;
}

void settings_load(void)
{
#define AS_DEFAULT(field, name, fallback) parse_number(fallback, &settings.field);
    NUMBER_SETTINGS(AS_DEFAULT)
    apply("DRIVER", "13.0");
    apply("MEMORY", "80G");
    apply("CAPABILITY", "9.0");

    for (char **item = environ; item && *item; item++) {
        const char *equals = strchr(*item, '=');
        if (strncmp(*item, PREFIX, strlen(PREFIX)) != 0 || !equals || !equals[1])
            continue;
        char variable[64];
        const char *start = *item + strlen(PREFIX);
        snprintf(variable, sizeof variable, "%.*s", (int)(equals - start), start);
        if (!apply(variable, equals + 1) || settings.devices > GPUSIM_MAX_DEVICES ||
            !settings.pitch)
            reject(variable, equals + 1);
    }
    if (settings.future)
        settings.version = GPUSIM_FUTURE_VERSION;
}
