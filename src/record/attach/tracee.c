#include "record/attach/tracee.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/attach.h"
#include "base/file.h"
#include "record/session/arena_client.h"
#include "target.h"

#define YAMA_PATH "/proc/sys/kernel/yama/ptrace_scope"

/* The file may be in another mount namespace, or have been replaced by an upgrade. */
static char *readable_path(pid_t pid, const struct mapping *mapping)
{
	char *inside = xasprintf("/proc/%d/root%s", pid, mapping->path),
	     *program = xasprintf("/proc/%d/exe", pid);
	char link[PATH_MAX] = "", *path;
	struct stat outside;
	if (!stat(mapping->path, &outside) && is_same_file(inside, &outside))
		path = xstrdup(mapping->path);
	else if (readlink(program, link, sizeof link - 1) > 0 && !strcmp(link, mapping->path))
		path = xstrdup(program);
	else if (!access(inside, R_OK))
		path = xstrdup(inside);
	else
		path = xasprintf("/proc/%d/map_files/%jx-%jx", pid, (uintmax_t)mapping->start,
				 (uintmax_t)mapping->end);
	free(inside);
	free(program);
	return path;
}

static void add_module(struct tracee *tracee, const struct mapping *first, uint64_t end)
{
	struct tracee_module module = { .open_path = readable_path(tracee->pid, first),
					.start = first->start,
					.end = end };
	struct error ignored;
	GElf_Phdr segment = { 0 };
	if (!sled_map_open(module.open_path, &module.sites, &ignored)) {
		free(module.open_path);
		return;
	}
	for (int i = 0;
	     segment.p_type != PT_LOAD && gelf_getphdr(module.sites.binary.elf, i, &segment); i++)
		continue;
	module.bias = first->start - (segment.p_vaddr - segment.p_offset);
	module.path = xstrdup(first->path);
	vec_push(&tracee->modules, module);
}

static void find_modules(struct tracee *tracee, const mapping_vec *mappings)
{
	const struct mapping *first = NULL;
	vec_each (mapping, mappings) {
		bool continues = first && !strcmp(first->path, mapping->path);
		if (*mapping->path == '/' && !mapping->offset &&
		    !(continues && mapping[-1].end == mapping->start))
			first = mapping;
		if (!mapping->executable || !first || strcmp(first->path, mapping->path) != 0)
			continue;
		if (tracee->modules.count && vec_last(&tracee->modules)->start == first->start)
			vec_last(&tracee->modules)->end = mapping->end;
		else
			add_module(tracee, first, mapping->end);
	}
}

static bool is_libc(const struct tracee_module *module)
{
	return !fnmatch("libc.so.6*", lbasename(module->path), 0);
}

static uint64_t find_export(const struct tracee_module *module, const char *name)
{
	uint64_t address = binary_export(&module->sites.binary, name);
	return address ? module->bias + address : 0;
}

uint64_t tracee_import(const struct tracee *tracee, const char *name)
{
	uint64_t address = find_export(tracee->libc, name);
	vec_each (module, &tracee->modules)
		if (!address && !fnmatch("ld*.so*", lbasename(module->path), 0))
			address = find_export(module, name);
	return address;
}

static bool check_modules(struct tracee *tracee, const char *name, struct error *err)
{
	bool has_sleds = false, is_native = true;
	vec_each (module, &tracee->modules) {
		has_sleds |= module->sites.sleds.count != 0;
		is_native &= module->sites.binary.arch == &TARGET_OPS;
		tracee->libc = is_libc(module) ? module : tracee->libc;
	}
	if (!has_sleds)
		return fail(err, ERROR_OS,
			    "process %d (%s) has no sleds, nor has any library that it has "
			    "loaded; " SLEDS_HOW_TO_BUILD,
			    tracee->pid, name);
	if (!is_native)
		return fail(err, ERROR_OS, "process %d (%s) is not a program for %s", tracee->pid,
			    name, TARGET_OPS.name);
	return tracee->libc ||
	       fail(err, ERROR_OS,
		    "process %d (%s) is statically linked, or its glibc cannot be read (after an "
		    "upgrade only root can); start it under 'fluoro record' instead",
		    tracee->pid, name);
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

static bool check_tracer(pid_t pid, const char *status, struct error *err)
{
	pid_t tracer = (pid_t)proc_number(status, "TracerPid", 0);
	char *name = tracer ? proc_read(tracer, "comm", NULL) : NULL;
	if (tracer)
		error_set(err, ERROR_OS,
			  "process %d already has a debugger or tracer, process %d (%.*s); detach "
			  "that first",
			  pid, tracer, name ? (int)strcspn(name, "\n") : 1, name ? name : "?");
	free(name);
	return !tracer;
}

static bool check_status(pid_t pid, const char *status, bool ignore_seccomp, struct error *err)
{
	if (!check_tracer(pid, status, err))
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

bool tracee_open(pid_t pid, bool ignore_seccomp, struct tracee *out, struct error *err)
{
	mapping_vec mappings = { 0 };
	*out = (struct tracee){ 0 };
	if (!attach_port.stub)
		return fail(
			err, ERROR_OS,
			"attaching is not supported on %s; start the program under 'fluoro record'",
			TARGET_OPS.name);
	char *status = proc_read(pid, "status", NULL);
	out->pid = status ? (pid_t)proc_number(status, "Tgid", 0) : pid;
	out->user = (uid_t)proc_number(status, "Uid", 1);
	out->thread_count = (size_t)proc_number(status, "Threads", 0);
	const char *name_field = status ? status + strlen("Name:\t") : "";
	char *name = xstrndup(name_field, strcspn(name_field, "\n"));
	bool usable = proc_mappings(out->pid, &mappings, err) && proc_share_ipc(out->pid, err) &&
		      check_recorder(out->pid, &mappings, err);
	if (usable) {
		find_modules(out, &mappings);
		out->stack_top = stack_top_of(&mappings);
		usable = check_modules(out, name, err) &&
			 check_status(out->pid, status, ignore_seccomp, err);
	}
	mappings_free(&mappings);
	free(name);
	free(status);
	return usable;
}

const struct tracee_module *tracee_module_at(const struct tracee *tracee, uint64_t address)
{
	vec_each (module, &tracee->modules)
		if (address >= module->start && address < module->end)
			return module;
	return NULL;
}

bool tracee_is_patched(const struct tracee *tracee)
{
	enum { FUNCTIONS_TRIED = 256 };
	vec_each (module, &tracee->modules) {
		size_t count = module->sites.functions.count;
		for (size_t i = 0; i < count; i += count / FUNCTIONS_TRIED + 1) {
			uint8_t bytes[PATCH_SIZE_LIMIT];
			struct code code = { bytes, sizeof bytes,
					     module->bias + module->sites.functions.items[i] };
			bool on = false;
			/* LLVM's runtime leaves a sled in a shape that is neither on nor off. */
			if (proc_peek(tracee->pid, code.address, bytes, sizeof bytes) &&
			    TARGET_OPS.find_entry(binary_code(&module->sites.binary,
							      module->sites.functions.items[i]),
						  &on) &&
			    (!TARGET_OPS.find_entry(code, &on) || on))
				return true;
		}
	}
	return false;
}

bool tracee_explain_refusal(pid_t pid, int cause, struct error *err)
{
	char *status = proc_read(pid, "status", NULL);
	bool untraced = check_tracer(pid, status, err);
	free(status);
	FILE *file = fopen(YAMA_PATH, "re");
	int scope = file ? fgetc(file) - '0' : 0;
	if (file)
		fclose(file);
	if (!untraced)
		return false;
	if (cause == ESRCH)
		return fail(err, ERROR_OS, "process %d has ended", pid);
	if (scope == 3)
		return fail(err, ERROR_OS,
			    "Yama forbids attaching until the next boot (" YAMA_PATH
			    " is 3); start the program under 'fluoro record' instead");
	if (scope > 0)
		return fail(err, ERROR_OS,
			    "Yama forbids attaching to process %d (" YAMA_PATH
			    " is %d); run as root or with CAP_SYS_PTRACE, or 'sysctl "
			    "kernel.yama.ptrace_scope=0'",
			    pid, scope);
	return fail(err, ERROR_OS,
		    "no permission to attach to process %d (%s); run as root or with "
		    "CAP_SYS_PTRACE, which a container gets from --cap-add=SYS_PTRACE",
		    pid, strerror(cause));
}

void tracee_free(struct tracee *tracee)
{
	vec_each (module, &tracee->modules) {
		sled_map_close(&module->sites);
		free(module->path);
		free(module->open_path);
	}
	vec_free(&tracee->modules);
}
