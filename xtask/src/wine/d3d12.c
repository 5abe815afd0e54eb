/*
 * A d3d12.dll for Wine that hands its calls to Debian's libvkd3d, a Linux library with shader model 6.0.
 * Wine 10's own copy of vkd3d stops at 5.1, and wgpu with DXC then lists no adapter.
 */

#include <stdint.h>
#include <stdlib.h>
#include <windows.h>

#define EXPORT __declspec(dllexport)
/* The calling convention of whatever libvkd3d defines or calls back. */
#define LINUX __attribute__((sysv_abi))

extern IMAGE_DOS_HEADER __ImageBase;
LONG NtQueryVirtualMemory(HANDLE process, void *address, int query, void *answer, SIZE_T size, SIZE_T *written);

/* Calls libvkd3d's function `name`. None of those used here takes more than four arguments. */
static HRESULT call_vkd3d(const char *name, const void *first, const void *second, void *third, void *fourth) {
    typedef LINUX HRESULT (*function)(const void *, const void *, void *, void *);
    typedef LINUX function (*finder)(const char *);
    enum { MEMORY_WINE_UNIX_FUNCS = 1000 };

    finder *table;
    if (NtQueryVirtualMemory(GetCurrentProcess(), &__ImageBase, MEMORY_WINE_UNIX_FUNCS, &table, sizeof table, NULL)) {
        return E_FAIL;
    }
    function found = table[0](name);
    return found ? found(first, second, third, fourth) : E_FAIL;
}

/* libvkd3d's threads signal Windows events, which only a Windows thread can do. */
typedef LINUX void *(*thread_main)(void *);

struct thread {
    thread_main main;
    void *data;
};

static DWORD WINAPI run_thread(void *boxed) {
    struct thread thread = *(struct thread *)boxed;
    free(boxed);
    thread.main(thread.data);
    return 0;
}

static LINUX HANDLE create_thread(thread_main main, void *data) {
    struct thread *boxed = malloc(sizeof *boxed);
    if (!boxed) {
        return NULL;
    }
    *boxed = (struct thread){main, data};
    return CreateThread(NULL, 0, run_thread, boxed, 0, NULL);
}

static LINUX HRESULT join_thread(HANDLE thread) {
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
    return S_OK;
}

static LINUX HRESULT signal_event(HANDLE event) {
    return SetEvent(event) ? S_OK : E_FAIL;
}

/* These are laid out as vkd3d_instance_create_info and vkd3d_device_create_info. */
enum info_type { INSTANCE_INFO, DEVICE_INFO };

struct instance_info {
    enum info_type type;
    void *next, *signal_event, *create_thread, *join_thread;
    size_t wchar_size;
    void *vulkan_loader, *extensions;
    uint32_t extension_count;
};

struct device_info {
    enum info_type type;
    void *next;
    int feature_level;
    void *instance, *instance_info, *physical_device, *extensions;
    uint32_t extension_count;
    void *parent;
    LUID adapter_luid;
};

EXPORT HRESULT D3D12CreateDevice(void *adapter, int feature_level, REFIID iid, void **device) {
    struct instance_info instance = {
        .type = INSTANCE_INFO,
        .signal_event = signal_event,
        .create_thread = create_thread,
        .join_thread = join_thread,
        .wchar_size = sizeof(WCHAR),
    };
    struct device_info info = {
        .type = DEVICE_INFO,
        .feature_level = feature_level,
        .instance_info = &instance,
        .parent = adapter,
    };
    return call_vkd3d("vkd3d_create_device", &info, iid, device, NULL);
}

EXPORT HRESULT D3D12SerializeRootSignature(void *description, int version, void *blob, void *error) {
    return call_vkd3d("vkd3d_serialize_root_signature", description, (void *)(intptr_t)version, blob, error);
}

EXPORT HRESULT D3D12SerializeVersionedRootSignature(void *description, void *blob, void *error) {
    return call_vkd3d("vkd3d_serialize_versioned_root_signature", description, blob, error, NULL);
}

EXPORT HRESULT D3D12GetDebugInterface(REFIID iid, void **debug) {
    (void)iid;
    *debug = NULL;
    return E_NOINTERFACE;
}
