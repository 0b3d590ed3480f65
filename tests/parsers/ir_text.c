// Parses and validates IR. What is valid must print as text that reads back the same.
#include "ir/text.h"
#include "ir/validate.h"
#include "target.h"

static void read_back(void *input) {
    const fuzz_input *in = input;
    const char *printed = (const char *)in->bytes;
    if (strcmp(ir_print(in->memory, ir_parse(in->memory, printed), 0), printed) != 0) abort();
}

void fuzz_one(void *input) {
    const fuzz_input *in = input;
    const ir_function *function = ir_parse(in->memory, input_text(in));
    ir_validate(function, "parsing");
    error failure;
    fuzz_input printed = {in->memory, .bytes = (const uint8_t *)ir_print(in->memory, function, 0)};
    if (!arena_try(in->memory, read_back, &printed, &failure)) abort();
}
