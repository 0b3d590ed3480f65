// Parses a class file, and decodes and structures each of its methods.
#include "frontend/flow.h"
#include "target.h"

void fuzz_one(void *input) {
    const fuzz_input *in = input;
    const class_file *file = class_file_parse(in->memory, NULL, in->bytes, in->size);
    vec_each (method, &file->methods) {
        descriptor_result(method->descriptor);
        if (method->code) flow_analyse(in->memory, file, method);
    }
}
