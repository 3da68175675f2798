/* XRay's API as libfluoro.a provides it, for C and C++. It is binary compatible with clang's
 * <xray/xray_interface.h> and <xray/xray_log_interface.h>: include either those or this.
 *
 * Once any of these functions has been called, the handler setters and the queries are safe in a
 * handler or a signal handler, and so is patching. The log functions are not. */
#ifndef FLUORO_XRAY_H
#define FLUORO_XRAY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum XRayEntryType {
	ENTRY,
	EXIT,
	TAIL, /* an exit by a jump to another function */
	LOG_ARGS_ENTRY,
	CUSTOM_EVENT,
	TYPED_EVENT
} XRayEntryType;

typedef enum XRayPatchingStatus {
	NOT_INITIALIZED, /* the program has no sleds */
	SUCCESS,
	ONGOING, /* another call is patching; nothing was done */
	FAILED
} XRayPatchingStatus;

/* Finds the program's sleds. Every other function does so too if need be. */
void __xray_init(void);
/* Define this to give defaults for XRAY_OPTIONS. It runs before any constructor. */
const char *__xray_default_options(void);

/* Handlers run in patched functions, and must not be patched themselves. A replaced handler may
 * still be running in another thread. Each call returns 1, or 0 if the program has no sleds. */
int __xray_set_handler(void (*handler)(int32_t id, XRayEntryType type));
int __xray_remove_handler(void);
/* Takes the entries of xray_log_args(1) functions away from the handler above. */
int __xray_set_handler_arg1(void (*handler)(int32_t id, XRayEntryType type, uint64_t argument));
int __xray_remove_handler_arg1(void);
int __xray_set_customevent_handler(void (*handler)(void *data, size_t size));
int __xray_remove_customevent_handler(void);
int __xray_set_typedevent_handler(void (*handler)(size_t type, const void *data, size_t size));
int __xray_remove_typedevent_handler(void);
/* Numbers distinct pointers from 0. */
uint16_t __xray_register_event_type(const char *name);

/* The program is object 0, and libraries linked with -fxray-shared follow as they are loaded.
 * Functions count from 1 in each. An `id` packs both numbers. */
XRayPatchingStatus __xray_patch(void);
XRayPatchingStatus __xray_unpatch(void);
XRayPatchingStatus __xray_patch_object(int32_t object);
XRayPatchingStatus __xray_unpatch_object(int32_t object);
XRayPatchingStatus __xray_patch_function(int32_t id);
XRayPatchingStatus __xray_unpatch_function(int32_t id);
XRayPatchingStatus __xray_patch_function_in_object(int32_t function, int32_t object);
XRayPatchingStatus __xray_unpatch_function_in_object(int32_t function, int32_t object);

/* These give 0 for what does not exist. */
uintptr_t __xray_function_address(int32_t id);
uintptr_t __xray_function_address_in_object(int32_t function, int32_t object);
size_t __xray_max_function_id(void);
size_t __xray_max_function_id_in_object(int32_t object);
/* Counts closed libraries too: their numbers are never used again. */
size_t __xray_num_objects(void);

int32_t __xray_pack_id(int32_t function, int32_t object);
int32_t __xray_unpack_function_id(int32_t id);
int32_t __xray_unpack_object_id(int32_t id);

typedef enum XRayLogInitStatus {
	XRAY_LOG_UNINITIALIZED,
	XRAY_LOG_INITIALIZING,
	XRAY_LOG_INITIALIZED,
	XRAY_LOG_FINALIZING,
	XRAY_LOG_FINALIZED
} XRayLogInitStatus;

typedef enum XRayLogFlushStatus {
	XRAY_LOG_NOT_FLUSHING,
	XRAY_LOG_FLUSHING,
	XRAY_LOG_FLUSHED
} XRayLogFlushStatus;

typedef enum XRayLogRegisterStatus {
	XRAY_REGISTRATION_OK,
	XRAY_DUPLICATE_MODE,
	XRAY_MODE_NOT_FOUND,
	XRAY_INCOMPLETE_IMPL
} XRayLogRegisterStatus;

/* A mode. "xray-basic", "xray-fdr" and "xray-profiling" are built in. */
typedef struct XRayLogImpl {
	XRayLogInitStatus (*log_init)(size_t buffer_size, size_t buffer_max, void *options,
				      size_t options_size);
	XRayLogInitStatus (*log_finalize)(void);
	void (*handle_arg0)(int32_t id, XRayEntryType type);
	XRayLogFlushStatus (*flush_log)(void);
} XRayLogImpl;

typedef struct XRayBuffer {
	const void *Data;
	size_t Size;
} XRayBuffer;

XRayLogRegisterStatus __xray_log_register_mode(const char *name, XRayLogImpl mode);
/* Installs the mode and its handler. It neither patches nor initializes. */
XRayLogRegisterStatus __xray_log_select_mode(const char *name);
/* NULL if none was selected. */
const char *__xray_log_get_current_mode(void);
/* Installs a mode that has no name. */
void __xray_set_log_impl(XRayLogImpl mode);
void __xray_remove_log_impl(void);

/* These call the installed mode. `name` must be that of the current one. */
XRayLogInitStatus __xray_log_init(size_t buffer_size, size_t buffer_max, void *options,
				  size_t options_size);
XRayLogInitStatus __xray_log_init_mode(const char *name, const char *options);
XRayLogInitStatus __xray_log_init_mode_bin(const char *name, const char *options, size_t size);
XRayLogInitStatus __xray_log_finalize(void);
XRayLogFlushStatus __xray_log_flushLog(void);

/* `next` is given { NULL, 0 } and then its own last result, until it returns no Data. */
void __xray_log_set_buffer_iterator(XRayBuffer (*next)(XRayBuffer previous));
void __xray_log_remove_buffer_iterator(void);
/* Between finalize and flush, shows the log piece by piece. A piece lasts for one call. */
XRayLogFlushStatus __xray_log_process_buffers(void (*visit)(const char *mode, XRayBuffer buffer));

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
