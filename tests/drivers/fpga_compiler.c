// Stands in for an FPGA's offline compiler: fpga_compiler SOURCE BINARY builds for the first FPGA.
#include <stdio.h>
#include <stdlib.h>

#include "devices/opencl/driver.h"
#include "devices/opencl/opencl.h"

static const opencl_device *open_fpga(void) {
    device *found[16];
    error failure;
    uint32_t count = opencl_backend.discover(found, COUNT_OF(found), &failure);
    for (uint32_t i = 0; i < count; i++)
        if (found[i]->type == DEVICE_FPGA && found[i]->methods->open(found[i], &failure))
            return (opencl_device *)found[i];
    return NULL;
}

int main(int count, char **arguments) {
    static char source[1 << 20], binary[16 << 20];
    const opencl_device *fpga = open_fpga();
    FILE *input = fpga && count == 3 ? fopen(arguments[1], "re") : NULL;
    size_t size = input ? fread(source, 1, sizeof source, input) : 0;
    if (!input || fclose(input) != 0) return EXIT_FAILURE;
    cl_program program = clCreateProgramWithSource(fpga->context, 1, (const char *[]){source}, &size, NULL);
    if (clBuildProgram(program, 1, &fpga->id, "", NULL, NULL) != CL_SUCCESS ||
        clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL) != CL_SUCCESS ||
        size > sizeof binary ||
        clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(char *), (void *)(char *[]){binary}, NULL) != CL_SUCCESS)
        return EXIT_FAILURE;
    FILE *output = fopen(arguments[2], "we");
    if (!output) return EXIT_FAILURE;
    size_t written = fwrite(binary, 1, size, output);
    return fclose(output) == 0 && written == size ? EXIT_SUCCESS : EXIT_FAILURE;
}
