// The optimal string alignment distance, of what is left after the start and the end that the names share.
#include "base/spelling.h"

#include <stdbool.h>
#include <string.h>
#include <strings.h>

enum { LONGEST = 64 };

static bool is_same_letter(const char *a, const char *b) {
    return strncasecmp(a, b, 1) == 0;
}

static uint8_t smaller(int a, int b) {
    return (uint8_t)(a < b ? a : b);
}

uint32_t spelling_distance(const char *a, const char *b) {
    while (*a && is_same_letter(a, b)) a++, b++;
    size_t rows = strlen(a), columns = strlen(b);
    while (rows && columns && is_same_letter(a + rows - 1, b + columns - 1)) rows--, columns--;
    if (rows > LONGEST || columns > LONGEST) return UINT32_MAX;
    uint8_t table[LONGEST + 1][LONGEST + 1] = {0};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            uint8_t *cell = &table[i][j];
            if (!i || !j) {
                *cell = (uint8_t)(i + j);
                continue;
            }
            *cell = smaller(smaller(table[i - 1][j], table[i][j - 1]) + 1,
                            table[i - 1][j - 1] + !is_same_letter(a + i - 1, b + j - 1));
            if (i > 1 && j > 1 && is_same_letter(a + i - 1, b + j - 2) && is_same_letter(a + i - 2, b + j - 1))
                *cell = smaller(*cell, table[i - 2][j - 2] + 1);
        }
    }
    return table[rows][columns];
}
