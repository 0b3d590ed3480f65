// The kernel of code_test.c. fill.ptx and fill.spvasm do the same.
kernel void fill(global int *out, int first, float step) {
    out[get_global_id(0)] = first + get_global_id(0) * step;
}
