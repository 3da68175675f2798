#include "record/attach/tracee.h"

#include <errno.h>
#include <stdio.h>
#include <sys/shm.h>
#include <unistd.h>

#include "arch/attach.h"
#include "record/attach/refusal.h"
#include "record/session/arena_client.h"
#include "target.h"

/* How long a process gets to finish starting, or loading a library. */
enum { SETTLE_NAP_US = 10000, SETTLE_NAPS = 200 };

uint64_t tracee_import(const struct tracee *tracee, const char *name)
{
	uint64_t address = module_export(tracee->libc, name);
	/* The program may have its own copy of a variable, so the search begins after it. */
	for (size_t i = 1; !address && i < tracee->modules.count; i++)
		if (binary_export(&tracee->modules.items[i].sites.binary, "_r_debug"))
			address = module_export(&tracee->modules.items[i], name);
	return address;
}

static bool is_native(pid_t thread)
{
	struct binary program;
	struct error ignored;
	char path[64];
	snprintf(path, sizeof path, "/proc/%d/exe", thread);
	if (!binary_open(path, &program, &ignored))
		return true;
	bool native = program.arch == &TARGET_OPS;
	binary_close(&program);
	return native;
}

/* Lists the objects once the process is at rest. `mappings` are brought up to date. */
static bool list_objects(struct tracee *tracee, mapping_vec *mappings, loaded_object_vec *out,
			 bool *is_static, struct error *err)
{
	for (unsigned naps = 0; naps < SETTLE_NAPS; naps++) {
		pid_t thread = proc_live_thread(tracee->pid);
		if (!is_native(thread))
			return fail(err, ERROR_OS, "process %d is not a program for %s",
				    tracee->pid, TARGET_OPS.name);
		tracee->random_address = proc_auxiliary(thread, AT_RANDOM);
		if (!proc_peek(thread, tracee->random_address, tracee->random,
			       sizeof tracee->random) &&
		    errno == EPERM)
			return refusal_of_ptrace(tracee->pid, errno, err);
		mappings_free(mappings);
		if (!proc_mappings(tracee->pid, mappings, err))
			return false;
		enum loaded_state state = loaded_list(thread, mappings, out);
		*is_static = state == LOADED_STATIC;
		if (state != LOADED_CHANGING && tracee_is_same_program(tracee, thread))
			return true;
		loaded_list_free(out);
		usleep(SETTLE_NAP_US);
	}
	return fail(err, ERROR_OS, "process %d is still starting, or loading a library; try again",
		    tracee->pid);
}

static void open_modules(struct tracee *tracee, const mapping_vec *mappings,
			 const loaded_object_vec *objects)
{
	pid_t thread = proc_live_thread(tracee->pid);
	vec_each (object, objects) {
		struct tracee_module module;
		struct error problem;
		if (module_open(thread, mappings, object, &module, &problem))
			vec_push(&tracee->modules, module);
		else if (loaded_is_still_there(thread, object))
			vec_push(&tracee->warnings, xstrdup(problem.text));
	}
}

/* The offset of a field in a thread's descriptor, as glibc states it for debuggers; or 0. */
static uint64_t descriptor_offset(const struct tracee *tracee, const char *name)
{
	struct {
		uint32_t bits, count, offset;
	} field;
	uint64_t address = module_export(tracee->libc, name);
	return address && proc_peek(proc_live_thread(tracee->pid), address, &field, sizeof field)
		       ? field.offset
		       : 0;
}

static bool check_libc(struct tracee *tracee, const char *name, struct error *err)
{
	vec_each (module, &tracee->modules)
		if (!tracee->libc && module_export(module, "gnu_get_libc_version") &&
		    module_export(module, "__libc_start_main"))
			tracee->libc = module;
	if (!tracee->libc)
		return fail(err, ERROR_OS,
			    "process %d (%s) does not use glibc, which attaching needs",
			    tracee->pid, name);
	/* Until 2.34, these were in libpthread. The list follows the thread control block. */
	uint64_t control_block_size = descriptor_offset(tracee, "_thread_db_pthread_list");
	tracee->thread_id_offset = descriptor_offset(tracee, "_thread_db_pthread_tid");
	if (!control_block_size || !tracee->thread_id_offset)
		return fail(err, ERROR_OS,
			    "process %d (%s) has a glibc older than 2.34, which attaching needs",
			    tracee->pid, name);
	uint32_t below = 0;
	if (attach_port.descriptor_precedes &&
	    !proc_peek(proc_live_thread(tracee->pid),
		       module_export(tracee->libc, "_thread_db_sizeof_pthread"), &below,
		       sizeof below))
		return refusal_for_layout(tracee->pid, err);
	tracee->thread_id_offset -= below;
	tracee->spare_tls_offset = (uint64_t)attach_port.spare_tls_offset - below;
	return control_block_size >=
		       (uint64_t)attach_port.spare_tls_offset + attach_port.spare_tls_size ||
	       refusal_for_layout(tracee->pid, err);
}

static bool check_modules(struct tracee *tracee, const char *name, bool is_static,
			  struct error *err)
{
	bool has_sleds = !tracee->needs_sleds;
	vec_each (module, &tracee->modules)
		has_sleds |= module->sites.sleds.count != 0;
	if (!has_sleds && tracee->warnings.count)
		return fail(err, ERROR_OS, "%s", tracee->warnings.items[0]);
	if (!has_sleds)
		return fail(err, ERROR_OS,
			    "process %d (%s) has no sleds, nor has any library that it has "
			    "loaded; %s",
			    tracee->pid, name,
			    sleds_how_to_build(tracee->modules.count
						       ? &tracee->modules.items->sites.binary
						       : NULL));
	if (is_static)
		return fail(err, ERROR_OS, "process %d (%s) is statically linked" RUN_INSTEAD,
			    tracee->pid, name);
	return check_libc(tracee, name, err);
}

static bool find_modules(struct tracee *tracee, mapping_vec *mappings, struct error *err)
{
	loaded_object_vec objects = { 0 };
	bool is_static = false;
	if (!list_objects(tracee, mappings, &objects, &is_static, err))
		return false;
	open_modules(tracee, mappings, &objects);
	loaded_list_free(&objects);
	char *name = proc_read(tracee->pid, "comm", NULL);
	if (name)
		name[strcspn(name, "\n")] = '\0';
	bool usable = check_modules(tracee, name ? name : "?", is_static, err);
	free(name);
	return usable || tracee_blame_change(tracee, err);
}

/* A filter that this process has too, such as a container's, allows what the runtime does. */
static bool has_own_filter(const char *status)
{
	char *own = proc_read(getpid(), "status", NULL);
	bool differs =
		proc_number(status, "Seccomp", 0) != proc_number(own, "Seccomp", 0) ||
		proc_number(status, "Seccomp_filters", 0) != proc_number(own, "Seccomp_filters", 0);
	free(own);
	return proc_number(status, "Seccomp", 0) && differs;
}

static bool check_status(pid_t pid, const char *status, bool ignore_seccomp, struct error *err)
{
	if (!refusal_unless_untraced(pid, status, err))
		return false;
	if (!ignore_seccomp && has_own_filter(status))
		return fail(err, ERROR_OS,
			    "process %d has a seccomp filter, which may kill it for the runtime's "
			    "system calls (shmat, mprotect, membarrier and others); if it allows "
			    "them, add "
			    "--ignore-seccomp",
			    pid);
	return strncmp(proc_field(status, "x86_Thread_features"), "shstk", strlen("shstk")) != 0 ||
	       fail(err, ERROR_OS,
		    "process %d has a shadow stack, which forbids making it run other code; start "
		    "it under 'fluoro record' instead",
		    pid);
}

static bool check_recorder(pid_t pid, const mapping_vec *mappings, struct error *err)
{
	struct arena *arena = client_find_arena(mappings);
	if (!arena)
		return true;
	error_set(err, ERROR_OS,
		  "process %d is already being recorded, by process %u; stop that, or use 'fluoro "
		  "snapshot %d'",
		  pid, arena->recorder_pid, pid);
	shmdt(arena);
	return false;
}

static uint64_t stack_top_of(const mapping_vec *mappings)
{
	vec_each (mapping, mappings)
		if (!strcmp(mapping->path, "[stack]"))
			return mapping->end;
	return 0;
}

bool tracee_open(pid_t pid, bool ignore_seccomp, bool needs_sleds, struct tracee *out,
		 struct error *err)
{
	mapping_vec mappings = { 0 };
	*out = (struct tracee){ .needs_sleds = needs_sleds };
	if (!attach_port.stub)
		return fail(
			err, ERROR_OS,
			"attaching is not supported on %s; start the program under 'fluoro record'",
			TARGET_OPS.name);
	char *status = proc_read(proc_live_thread(pid), "status", NULL);
	out->pid = status ? (pid_t)proc_number(status, "Tgid", 0) : pid;
	out->thread_count = (size_t)proc_number(status, "Threads", 0);
	bool usable = proc_mappings(out->pid, &mappings, err) && proc_share_ipc(out->pid, err) &&
		      check_recorder(out->pid, &mappings, err) &&
		      find_modules(out, &mappings, err) &&
		      check_status(out->pid, status, ignore_seccomp, err);
	/* A process that ends meanwhile can fail any of those checks. */
	if (!usable && status && proc_thread_kind(pid, proc_live_thread(pid), NULL) == THREAD_ENDED)
		refusal_for_change(pid, err);
	free(status);
	/* Users have other numbers once the recorder has joined a user namespace. */
	status = proc_read(proc_live_thread(out->pid), "status", NULL);
	out->user = (uid_t)proc_number(status, "Uid", 1);
	out->stack_top = stack_top_of(&mappings);
	mappings_free(&mappings);
	free(status);
	return usable;
}

const struct tracee_module *tracee_module_at(const struct tracee *tracee, uint64_t address)
{
	vec_each (module, &tracee->modules)
		if (address >= module->loaded.start && address < module->loaded.end)
			return module;
	return NULL;
}

bool tracee_is_same_program(const struct tracee *tracee, pid_t tid)
{
	uint8_t now[sizeof tracee->random];
	return proc_peek(tid, tracee->random_address, now, sizeof now) &&
	       !memcmp(now, tracee->random, sizeof now);
}

bool tracee_blame_change(const struct tracee *tracee, struct error *err)
{
	return !tracee_is_same_program(tracee, proc_live_thread(tracee->pid)) &&
	       refusal_for_change(tracee->pid, err);
}

bool tracee_is_patched(const struct tracee *tracee)
{
	pid_t thread = proc_live_thread(tracee->pid);
	vec_each (module, &tracee->modules)
		if (module_is_patched(thread, module))
			return true;
	return false;
}

void tracee_free(struct tracee *tracee)
{
	vec_each (module, &tracee->modules)
		module_close(module);
	strings_free(&tracee->warnings);
	vec_free(&tracee->modules);
}
