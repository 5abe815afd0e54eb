/*
 * compile.exe dxc|fxc: compiles the HLSL files named on standard input, one a line, with the options that wgpu uses.
 * For each it prints a line: the CPU seconds taken, a tab, and the compiler's complaint if it refused the file.
 */

#define COBJMACROS
#include <d3dcompiler.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

/* What this needs of dxcapi.h, which MinGW lacks. An IDxcBlob is an ID3DBlob. */
static const GUID DXC_COMPILER_CLASS = {0x73e22d93, 0xe6ce, 0x47f3, {0xb5, 0xbf, 0xf0, 0x66, 0x4f, 0x39, 0xc1, 0xb0}};
static const GUID DXC_COMPILER_3 = {0x228b4687, 0x5a6a, 0x4730, {0x90, 0x0c, 0x97, 0x02, 0xb2, 0x20, 0x3f, 0x54}};
static const GUID DXC_RESULT = {0x58346cda, 0xdde7, 0x4497, {0x94, 0x61, 0x6f, 0x87, 0xaf, 0x5e, 0x06, 0x59}};

struct source {
    char *text;
    size_t size;
    UINT encoding;
};

struct dxc_result {
    const struct {
        void *query_interface, *add_ref;
        ULONG (*release)(struct dxc_result *);
        HRESULT (*get_status)(struct dxc_result *, HRESULT *);
        void *get_result;
        HRESULT (*get_errors)(struct dxc_result *, ID3DBlob **);
    } *methods;
};

struct dxc {
    const struct {
        void *query_interface, *add_ref, *release;
        HRESULT (*compile)(struct dxc *, const struct source *, LPCWSTR *, UINT, void *, REFIID, struct dxc_result **);
    } *methods;
};

static void require(bool condition, const char *action, const char *object) {
    if (!condition) {
        fprintf(stderr, "could not %s %s\n", action, object);
        exit(EXIT_FAILURE);
    }
}

static void *find(const char *library, const char *name) {
    void *function = (void *)GetProcAddress(LoadLibraryA(library), name);
    require(function, "load", library);
    return function;
}

static HRESULT compile_with_dxc(const struct source *source, ID3DBlob **errors) {
    static struct dxc *dxc;
    if (!dxc) {
        HRESULT (*create)(REFCLSID, REFIID, struct dxc **) = find("dxcompiler.dll", "DxcCreateInstance");
        require(SUCCEEDED(create(&DXC_COMPILER_CLASS, &DXC_COMPILER_3, &dxc)), "start", "DXC");
    }
    LPCWSTR options[] = {L"-E", L"main", L"-T", L"cs_6_7", L"-HV", L"2018", L"-no-warnings", L"-Ges", L"-enable-16bit-types"};
    struct dxc_result *result;
    HRESULT status = dxc->methods->compile(dxc, source, options, ARRAYSIZE(options), NULL, &DXC_RESULT, &result);
    if (SUCCEEDED(status)) {
        result->methods->get_status(result, &status);
        result->methods->get_errors(result, errors);
        result->methods->release(result);
    }
    return status;
}

static HRESULT compile_with_fxc(const struct source *source, ID3DBlob **errors) {
    pD3DCompile compile = find("d3dcompiler_47.dll", "D3DCompile");
    ID3DBlob *code = NULL;
    HRESULT status = compile(
        source->text, source->size, "hlsl", NULL, NULL, "main", "cs_5_1", D3DCOMPILE_ENABLE_STRICTNESS, 0, &code, errors);
    if (code) {
        ID3D10Blob_Release(code);
    }
    return status;
}

static struct source read_source(const char *name) {
    FILE *file = fopen(name, "rb");
    require(file && fseek(file, 0, SEEK_END) == 0, "open", name);
    size_t size = ftell(file);
    char *text = malloc(size);
    rewind(file);
    require(text && fread(text, 1, size, file) == size, "read", name);
    fclose(file);
    return (struct source){text, size, CP_UTF8};
}

static double cpu_seconds(void) {
    FILETIME created, exited, kernel, user;
    require(GetThreadTimes(GetCurrentThread(), &created, &exited, &kernel, &user), "read", "the CPU time");
    double high = (double)kernel.dwHighDateTime + user.dwHighDateTime;
    return (high * 0x1p32 + kernel.dwLowDateTime + user.dwLowDateTime) * 1e-7;
}

static void print_on_one_line(ID3DBlob *blob) {
    const char *text = ID3D10Blob_GetBufferPointer(blob);
    for (size_t i = 0; i < ID3D10Blob_GetBufferSize(blob) && text[i]; i++) {
        putchar(text[i] < ' ' ? ' ' : text[i]);
    }
}

int main(int count, char **arguments) {
    require(count == 2, "tell", "which compiler is meant");
    bool is_dxc = strcmp(arguments[1], "dxc") == 0;
    char name[4096];
    while (scanf(" %4095[^\n]", name) == 1) {
        struct source source = read_source(name);
        ID3DBlob *errors = NULL;
        double start = cpu_seconds();
        HRESULT status = is_dxc ? compile_with_dxc(&source, &errors) : compile_with_fxc(&source, &errors);
        printf("%.2f\t", cpu_seconds() - start);
        if (FAILED(status)) {
            printf("status %#lx: ", status);
        }
        if (errors) {
            if (FAILED(status)) {
                print_on_one_line(errors);
            }
            ID3D10Blob_Release(errors);
        }
        putchar('\n');
        fflush(stdout);
        free(source.text);
    }
    return EXIT_SUCCESS;
}
