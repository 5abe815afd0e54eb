/* The Linux half of d3d12.c. Wine loads it beside that DLL, and hands the DLL this table. */

#include <dlfcn.h>

static void *find_in_vkd3d(const char *name) {
    return dlsym(dlopen("libvkd3d.so.1", RTLD_NOW), name);
}

void *const __wine_unix_call_funcs[] = {find_in_vkd3d};
