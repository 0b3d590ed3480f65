// Takes each line as a word of the launcher's command line, as a list of numbers, and as a plan's `key=value`.
#include <stdio.h>

#include "cli/request.h"
#include "runtime/settings.h"
#include "target.h"

// The launcher creates the files that its flags name. This replaces its fopen, so that no input touches one.
FILE *open_nothing(const char *path, const char *mode);
FILE *open_nothing(const char *path, const char *mode) {
    return *path ? fmemopen(NULL, 1, mode) : NULL;
}

void fuzz_one(void *input) {
    const fuzz_input *in = input;
    VEC(char *) line = {0};
    settings chosen = {0};
    error failure;
    for (char *rest = input_text(in), *word; (word = strsep(&rest, "\n"));) {
        vec_push(in->memory, &line, word);
        int64_t numbers[3];
        parse_numbers(word, ',', numbers, COUNT_OF(numbers));
        int key_length = (int)strcspn(word, "=");
        if (word[key_length])
            settings_set(&chosen, arena_format(in->memory, "%.*s", key_length, word), word + key_length + 1, &failure);
    }
    settings_free(&chosen);
    vec_push(in->memory, &line, NULL);
    request_parse(in->memory, line.at, in->size % 2);
}
