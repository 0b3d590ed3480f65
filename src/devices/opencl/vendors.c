// Reads .icd files as the loader does.
#include "devices/opencl/vendors.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_icd(const char *name) {
    return fnmatch("*.icd", name, 0) == 0;
}

static bool visit_file(opencl_vendor *vendor, opencl_vendor_visitor *visit, void *data) {
    FILE *file = fopen(vendor->file, "re");
    if (!file) return false;
    if (!fgets(vendor->library, sizeof vendor->library, file)) vendor->library[0] = '\0';
    (void)fclose(file);
    vendor->library[strcspn(vendor->library, "\n")] = '\0';
    visit(vendor, data);
    return true;
}

uint32_t opencl_each_vendor(const char *place, opencl_vendor_visitor *visit, void *data) {
    opencl_vendor vendor;
    struct dirent **entries = NULL;
    int count = scandir(place, &entries, NULL, alphasort);
    if (count < 0) {
        (void)snprintf(vendor.file, sizeof vendor.file, "%s", place);
        return is_icd(place) && visit_file(&vendor, visit, data);
    }
    uint32_t visited = 0;
    for (int i = 0; i < count; i++) {
        (void)snprintf(vendor.file, sizeof vendor.file, "%s/%s", place, entries[i]->d_name);
        visited += is_icd(vendor.file) && visit_file(&vendor, visit, data);
        free(entries[i]);
    }
    free((void *)entries);
    return visited;
}

__typeof__(clGetPlatformIDs) *opencl_vendor_open(const opencl_vendor *vendor, error *failure) {
    void *library = *vendor->library ? dlopen(vendor->library, RTLD_LAZY | RTLD_LOCAL) : NULL;
    if (!library) {
        error_set(failure, ERROR_DEVICE, "%s", *vendor->library ? dlerror() : "it is empty");
        return NULL;
    }
    void *(*find)(const char *) = (void *(*)(const char *))dlsym(library, "clGetExtensionFunctionAddress");
    void *list = find ? find("clIcdGetPlatformIDsKHR") : NULL;
    if (!list) error_set(failure, ERROR_DEVICE, "%s is not an OpenCL driver", vendor->library);
    return (__typeof__(clGetPlatformIDs) *)list;
}
