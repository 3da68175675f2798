/* The __xray_log_* functions: registering modes, installing one, and calling it. No lock is held
 * while a mode's function runs, so it may call back into the API. */
#include "compat/xray/runtime/lock.h"
#include "compat/xray/runtime/modes/modes.h"
#include "runtime/sys/text.h"

struct user_mode {
	const struct user_mode *next;
	XRayLogImpl functions;
	char name[];
};

static struct lock lock;
static const struct user_mode *user_modes;
static XRayLogImpl installed;
static const char *current_name;
static XRayBuffer (*next_buffer)(XRayBuffer);

static bool is_complete(XRayLogImpl mode)
{
	return mode.log_init && mode.log_finalize && mode.handle_arg0 && mode.flush_log;
}

static const struct user_mode *find_user_mode(const char *name)
{
	const struct user_mode *mode = load_acquire(&user_modes);
	while (mode && !text_equal(mode->name, name))
		mode = mode->next;
	return mode;
}

XRayLogRegisterStatus __xray_log_register_mode(const char *name, XRayLogImpl mode)
{
	if (!name || !is_complete(mode))
		return XRAY_INCOMPLETE_IMPL;
	LOCK_IN_SCOPE(&lock);
	if (modes_find(name) || find_user_mode(name))
		return XRAY_DUPLICATE_MODE;
	struct user_mode *added = sys_allocate(sizeof *added + text_length(name) + 1);
	if (!added)
		return XRAY_INCOMPLETE_IMPL;
	added->next = user_modes;
	added->functions = mode;
	memcpy(added->name, name, text_length(name));
	store_release(&user_modes, added);
	return XRAY_REGISTRATION_OK;
}

static void install(XRayLogImpl mode)
{
	LOCK_IN_SCOPE(&lock);
	installed = mode;
	__xray_set_handler(mode.handle_arg0);
	if (!mode.handle_arg0)
		__xray_remove_handler_arg1();
}

static XRayLogImpl installed_mode(void)
{
	LOCK_IN_SCOPE(&lock);
	return installed;
}

XRayLogRegisterStatus __xray_log_select_mode(const char *name)
{
	const struct mode *built_in = name ? modes_find(name) : NULL;
	const struct user_mode *user = name ? find_user_mode(name) : NULL;
	if (!built_in && !user)
		return XRAY_MODE_NOT_FOUND;
	install(built_in ? modes_select(built_in) : user->functions);
	store_release(&current_name, built_in ? built_in->name : user->name);
	return XRAY_REGISTRATION_OK;
}

const char *__xray_log_get_current_mode(void)
{
	return load_acquire(&current_name);
}

void __xray_remove_log_impl(void)
{
	install((XRayLogImpl){ 0 });
}

void __xray_set_log_impl(XRayLogImpl mode)
{
	if (is_complete(mode)) {
		install(mode);
	} else {
		__xray_remove_log_impl();
		store_release(&current_name, NULL);
	}
}

XRayLogInitStatus __xray_log_init(size_t buffer_size, size_t buffer_max, void *options,
				  size_t options_size)
{
	XRayLogImpl mode = installed_mode();
	return mode.log_init ? mode.log_init(buffer_size, buffer_max, options, options_size)
			     : XRAY_LOG_UNINITIALIZED;
}

XRayLogInitStatus __xray_log_init_mode_bin(const char *name, const char *options, size_t size)
{
	const char *current = __xray_log_get_current_mode();
	if (!name || !options || !current || !text_equal(name, current))
		return XRAY_LOG_UNINITIALIZED;
	return __xray_log_init(0, 0, (char *)options, size);
}

XRayLogInitStatus __xray_log_init_mode(const char *name, const char *options)
{
	return __xray_log_init_mode_bin(name, options, 0);
}

XRayLogInitStatus __xray_log_finalize(void)
{
	XRayLogImpl mode = installed_mode();
	return mode.log_finalize ? mode.log_finalize() : XRAY_LOG_UNINITIALIZED;
}

XRayLogFlushStatus __xray_log_flushLog(void)
{
	XRayLogImpl mode = installed_mode();
	return mode.flush_log ? mode.flush_log() : XRAY_LOG_NOT_FLUSHING;
}

void __xray_log_set_buffer_iterator(XRayBuffer (*next)(XRayBuffer))
{
	store_release(&next_buffer, next);
}

void __xray_log_remove_buffer_iterator(void)
{
	store_release(&next_buffer, NULL);
}

XRayLogFlushStatus __xray_log_process_buffers(void (*visit)(const char *, XRayBuffer))
{
	if (!installed_mode().flush_log)
		return XRAY_LOG_NOT_FLUSHING;
	XRayBuffer (*next)(XRayBuffer) = load_acquire(&next_buffer);
	XRayBuffer buffer = { NULL, 0 };
	while (next && (buffer = next(buffer)).Data)
		visit(__xray_log_get_current_mode(), buffer);
	return XRAY_LOG_FLUSHED;
}
