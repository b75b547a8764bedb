"""The C functions of the FMI 2.0 co-simulation interface."""

from string import Template

from fuzzylang.export.c_syntax import indent_lines
from fuzzylang.export.fmu.description import Unit

_UNSUPPORTED = {
    "GetBoolean": "const unsigned references[], size_t count, int values[]",
    "SetBoolean": "const unsigned references[], size_t count, const int values[]",
    "GetString": "const unsigned references[], size_t count, const char *values[]",
    "SetString": "const unsigned references[], size_t count, const char *const values[]",
    "SerializedFMUstateSize": "void *state, size_t *size",
    "SerializeFMUstate": "void *state, char bytes[], size_t size",
    "DeSerializeFMUstate": "const char bytes[], size_t size, void **state",
    "GetDirectionalDerivative": "const unsigned unknowns[], size_t unknown_count, "
    "const unsigned knowns[], size_t known_count, const double seed[], double values[]",
    "SetRealInputDerivatives": "const unsigned references[], size_t count, const int orders[], "
    "const double values[]",
    "GetRealOutputDerivatives": "const unsigned references[], size_t count, const int orders[], "
    "double values[]",
    "CancelStep": "",
}
_STATUS_QUERIES = {
    "GetStatus": "fmi2Status *",
    "GetRealStatus": "double *",
    "GetIntegerStatus": "int *",
    "GetBooleanStatus": "int *",
    "GetStringStatus": "const char **",
}

_SOURCE = Template("""\
/* The FMI 2.0 co-simulation interface of $identifier. Written by fuzzylang export. */

#include <math.h>
#include <stdlib.h>
#include <string.h>

$includes

/* For static linking, define FMI2_FUNCTION_PREFIX as ${identifier}_. The importer then supplies the
 * standard's header, which prefixes the functions. A shared library needs only these declarations.
 */
#if defined(FMI2_FUNCTION_PREFIX)
#include "fmi2Functions.h"
#else
typedef enum { fmi2OK, fmi2Warning, fmi2Discard, fmi2Error, fmi2Fatal, fmi2Pending } fmi2Status;
typedef enum { fmi2ModelExchange, fmi2CoSimulation } fmi2Type;
typedef enum {
    fmi2DoStepStatus, fmi2PendingStatus, fmi2LastSuccessfulTime, fmi2Terminated
} fmi2StatusKind;
typedef void (*fmi2CallbackLogger)(void *, const char *, fmi2Status, const char *, const char *,
        ...);
typedef struct {
    fmi2CallbackLogger logger;
    void *(*allocateMemory)(size_t, size_t);
    void (*freeMemory)(void *);
    void (*stepFinished)(void *, fmi2Status);
    void *componentEnvironment;
} fmi2CallbackFunctions;
#if defined(_WIN32) || defined(__CYGWIN__)
#define FMI2_Export __declspec(dllexport)
#else
#define FMI2_Export __attribute__((visibility("default")))
#endif
#endif

enum { COUNT = $count };
enum { REAL = 0, ENUMERATION = 1, INPUT = 2 };
static const int kinds[COUNT] = {$kinds};
static const double starts[COUNT] = {$starts};
static const double sample_time = $sample_time; /* 0 if a step may have any size. */

typedef struct {
    double values[COUNT], previous[COUNT];
    int is_current, is_stepped;
    const char *warning;
} State;

typedef struct {
    State state;
    fmi2CallbackLogger logger;
    void *environment;
    char *name;
} Instance;

static const char *compute(double *values, const double *previous)
{
$body
}

static fmi2Status report(Instance *instance, fmi2Status status, const char *message)
{
    const char *category = status == fmi2Warning ? "logStatusWarning" : "logStatusError";
    if (instance->logger) {
        instance->logger(instance->environment, instance->name, status, category, message);
    }
    return status;
}

/* Computes the outputs if an input has changed. A lasting warning is logged once. */
static fmi2Status update(Instance *instance)
{
    State *state = &instance->state;
    if (!state->is_current) {
        const char *last_warning = state->warning;
        state->warning = compute(state->values, state->previous);
        state->is_current = 1;
        state->is_stepped = 0;
        if (state->warning && state->warning != last_warning) {
            return report(instance, fmi2Warning, state->warning);
        }
    }
    return fmi2OK;
}

static fmi2Status get_value(Instance *instance, unsigned reference, int kind, double *value)
{
    fmi2Status status = fmi2OK;
    if (reference >= COUNT || (kinds[reference] & ENUMERATION) != kind) {
        return report(instance, fmi2Error, "No variable of this type has the value reference.");
    }
    if (!(kinds[reference] & INPUT)) status = update(instance);
    *value = instance->state.values[reference];
    if (kind == ENUMERATION && isnan(*value)) {
        return report(instance, fmi2Error, "A class output has no result. Give it a default.");
    }
    return status;
}

static fmi2Status set_value(Instance *instance, unsigned reference, int kind, double value)
{
    if (reference >= COUNT || kinds[reference] != (kind | INPUT)) {
        return report(instance, fmi2Error, "No input of this type has the value reference.");
    }
    instance->state.values[reference] = value;
    instance->state.is_current = 0;
    return fmi2OK;
}

FMI2_Export const char *fmi2GetTypesPlatform(void) { return "default"; }
FMI2_Export const char *fmi2GetVersion(void) { return "2.0"; }

FMI2_Export fmi2Status fmi2Reset(void *instance)
{
    State *state = &((Instance *)instance)->state;
    memcpy(state->values, starts, sizeof starts);
    memcpy(state->previous, starts, sizeof starts);
    state->is_current = state->is_stepped = 0;
    state->warning = NULL;
    return fmi2OK;
}

FMI2_Export void *fmi2Instantiate(const char *name, fmi2Type type, const char *guid,
        const char *resources, const fmi2CallbackFunctions *callbacks, int visible, int logging)
{
    Instance *instance;
    (void)resources, (void)visible, (void)logging;
    if (!name || !callbacks) return NULL;
    instance = (Instance *)malloc(sizeof *instance + strlen(name) + 1);
    if (!instance) return NULL;
    instance->name = strcpy((char *)(instance + 1), name);
    instance->logger = callbacks->logger;
    instance->environment = callbacks->componentEnvironment;
    if (type != fmi2CoSimulation || !guid || strcmp(guid, "$guid")) {
        report(instance, fmi2Error, "The type is not co-simulation, or the GUID does not match.");
        free(instance);
        return NULL;
    }
    fmi2Reset(instance);
    return instance;
}

FMI2_Export void fmi2FreeInstance(void *instance) { free(instance); }

FMI2_Export fmi2Status fmi2DoStep(void *instance, double time, double step, int is_committed)
{
    State *state = &((Instance *)instance)->state;
    fmi2Status status = fmi2OK;
    double samples = sample_time > 0 ? step / sample_time : 1, count = floor(samples + 0.5);
    (void)time, (void)is_committed;
    if (!(count >= 1 && count < 1e9 && fabs(samples - count) < 1e-4)) {
        return report((Instance *)instance, fmi2Error,
                "The step size must be a multiple of the sample time, $sample_time.");
    }
    for (; count > 0; count--) {
        /* The outputs of one sample do not serve the next, even if no input has changed. */
        if (state->is_stepped && sample_time > 0) state->is_current = 0;
        if (update((Instance *)instance) != fmi2OK) status = fmi2Warning;
        memcpy(state->previous, state->values, sizeof state->values);
        state->is_stepped = 1;
    }
    return status;
}

FMI2_Export fmi2Status fmi2GetFMUstate(void *instance, void **state)
{
    if (!*state && !(*state = malloc(sizeof(State)))) {
        return report((Instance *)instance, fmi2Error, "Out of memory.");
    }
    *(State *)*state = ((Instance *)instance)->state;
    return fmi2OK;
}

FMI2_Export fmi2Status fmi2SetFMUstate(void *instance, void *state)
{
    ((Instance *)instance)->state = *(State *)state;
    return fmi2OK;
}

FMI2_Export fmi2Status fmi2FreeFMUstate(void *instance, void **state)
{
    (void)instance;
    free(*state);
    *state = NULL;
    return fmi2OK;
}

$functions
""")

_ACCESSORS = Template("""\
FMI2_Export fmi2Status fmi2Get$type(void *instance, const unsigned references[], size_t count,
        $c_type values[])
{
    fmi2Status worst = fmi2OK;
    for (size_t i = 0; i < count; i++) {
        double value = 0;
        fmi2Status status = get_value((Instance *)instance, references[i], $kind, &value);
        if (status == fmi2Error) return status;
        if (status > worst) worst = status;
        values[i] = ($c_type)value;
    }
    return worst;
}

FMI2_Export fmi2Status fmi2Set$type(void *instance, const unsigned references[], size_t count,
        const $c_type values[])
{
    for (size_t i = 0; i < count; i++) {
        if (set_value((Instance *)instance, references[i], $kind, values[i])) return fmi2Error;
    }
    return fmi2OK;
}""")
_NO_OPERATIONS = {
    "SetDebugLogging": "int logging, size_t count, const char *const categories[]",
    "SetupExperiment": "int has_tolerance, double tolerance, double start, "
    "int has_stop, double stop",
    "EnterInitializationMode": "",
    "ExitInitializationMode": "",
    "Terminate": "",
}


def format_wrapper(unit: Unit, guid: str) -> str:
    """Return the source file that implements every co-simulation function for `unit`."""
    functions = [
        _ACCESSORS.substitute(type="Real", c_type="double", kind="REAL"),
        _ACCESSORS.substitute(type="Integer", c_type="int", kind="ENUMERATION"),
        *(_format_function(name, text, "fmi2OK") for name, text in _NO_OPERATIONS.items()),
    ]
    for name, parameters in _UNSUPPORTED.items():
        error = f'report((Instance *)instance, fmi2Error, "fmi2{name} is not supported.")'
        result = f"count ? {error} : fmi2OK" if "size_t count" in parameters else error
        functions.append(_format_function(name, parameters, result))
    for name, pointer in _STATUS_QUERIES.items():
        parameters = f"const fmi2StatusKind kind, {pointer}value"
        functions.append(_format_function(name, parameters, "fmi2Discard"))
    kinds = (
        ("ENUMERATION" if v.items else "REAL") + " | INPUT" * (v.causality == "input")
        for v in unit.variables
    )
    return _SOURCE.substitute(
        identifier=unit.identifier,
        guid=guid,
        sample_time=repr(unit.sample_time or 0.0),
        includes="\n".join(f'#include "{name}"' for name in unit.sources if name.endswith(".h")),
        count=len(unit.variables),
        kinds=", ".join(kinds),
        starts=", ".join("NAN" if v.start is None else repr(v.start) for v in unit.variables),
        body="\n".join(indent_lines(unit.body)),
        functions="\n\n".join(functions),
    )


def _format_function(name: str, parameters: str, result: str) -> str:
    """Return a function that only returns `result`."""
    declarations = ["void *instance", *filter(None, parameters.split(", "))]
    unused = ", ".join(f"(void){text.split()[-1].strip('*[]')}" for text in declarations)
    signature = f"FMI2_Export fmi2Status fmi2{name}({', '.join(declarations)})"
    return f"{signature}\n{{\n    {unused};\n    return {result};\n}}"
