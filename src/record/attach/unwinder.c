#include "record/attach/unwinder.h"

#include <elfutils/libdwfl.h>
#include <elfutils/version.h>
#include <fcntl.h>

/* This bounds the time for which the process is stopped. */
enum { FRAME_LIMIT = 20000 };

struct unwinder {
	const struct tracee *tracee;
	Dwfl *dwfl;
	struct ptraced_thread *thread;
	unwound_call_vec calls;
	interruption_vec interruptions;
	size_t frames;
	uint64_t last_read; /* the address */
};

static int find_elf(Dwfl_Module *module, void **known, const char *name, Dwarf_Addr base,
		    char **path, Elf **elf)
{
	const struct tracee_module *ours = *known;
	(void)module, (void)name, (void)base, (void)path, (void)elf;
	return fcntl(ours->sites.binary.file.fd, F_DUPFD_CLOEXEC, 0);
}

/* Debug files hold no unwind tables that are needed here. */
static int find_no_debug_file(Dwfl_Module *module, void **known, const char *name, Dwarf_Addr base,
			      const char *file, const char *link, GElf_Word checksum, char **path)
{
	(void)module, (void)known, (void)name, (void)base, (void)file, (void)link, (void)checksum,
		(void)path;
	return -1;
}

static int load_tables(Dwfl_Module *module, void **known, const char *name, Dwarf_Addr base,
		       void *tracee)
{
	Dwarf_Addr bias;
	(void)name;
	*known = (void *)tracee_module_at(tracee, base);
	dwfl_module_eh_cfi(module, &bias);
	return DWARF_CB_OK;
}

static pid_t no_next_thread(Dwfl *dwfl, void *unwinder, void **thread)
{
	(void)dwfl, (void)unwinder, (void)thread;
	return 0;
}

static bool get_thread(Dwfl *dwfl, pid_t tid, void *unwinder, void **thread)
{
	(void)dwfl, (void)tid;
	*thread = ((struct unwinder *)unwinder)->thread;
	return true;
}

static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *out, void *argument)
{
	struct unwinder *unwinder = argument;
	(void)dwfl;
	unwinder->last_read = address;
	bool found = proc_peek(unwinder->thread->tid, address, out, sizeof *out);
	*out &= ~attach_port.signature_bits;
	return found;
}

static bool set_registers(Dwfl_Thread *state, void *argument)
{
	struct ptraced_thread *thread = argument;
	uint64_t registers[DWARF_REGISTER_LIMIT];
	dwfl_thread_state_register_pc(state, thread->stopped ? *attach_port.pc(&thread->state)
							     : thread->pc);
	if (!thread->stopped)
		return dwfl_thread_state_registers(state, (int)attach_port.dwarf_sp, 1,
						   &thread->sp);
	unsigned count = attach_port.dwarf_registers(&thread->state, registers);
	for (unsigned i = 0; i < count; i++)
		registers[i] &= ~attach_port.signature_bits;
	return dwfl_thread_state_registers(state, 0, count, registers);
}

struct unwinder *unwinder_create(const struct tracee *tracee)
{
	static const Dwfl_Callbacks files = { .find_elf = find_elf,
					      .find_debuginfo = find_no_debug_file };
	static const Dwfl_Thread_Callbacks threads = { .next_thread = no_next_thread,
						       .get_thread = get_thread,
						       .memory_read = read_word,
						       .set_initial_registers = set_registers };
	struct unwinder *unwinder = xcalloc(1, sizeof *unwinder);
	unwinder->tracee = tracee;
	unwinder->dwfl = dwfl_begin(&files);
	vec_each (module, &tracee->modules)
		dwfl_report_module(unwinder->dwfl, module->path, module->loaded.start,
				   module->loaded.end);
	dwfl_report_end(unwinder->dwfl, NULL, NULL);
	dwfl_getmodules(unwinder->dwfl, load_tables, (void *)tracee, 0);
	dwfl_attach_state(unwinder->dwfl, tracee->libc->sites.binary.elf, tracee->pid, &threads,
			  unwinder);
	return unwinder;
}

/* A stripped binary still has the unwinder's index: after a head, pairs of 32-bit offsets from the
 * index to a function's start and to its entry, in order. */
static uint64_t function_start(const struct binary *binary, uint64_t address)
{
	enum { USUAL_HEAD = 0x3b031b01, HEAD_SIZE = 12, PAIR_SIZE = 8 };
	Elf_Scn *section = binary_section(binary, ".eh_frame_hdr");
	const Elf_Data *index = section ? elf_rawdata(section, NULL) : NULL;
	GElf_Shdr header;
	uint64_t found = 0;
	if (!index || !index->d_buf || index->d_size < HEAD_SIZE ||
	    load_le32(index->d_buf) != USUAL_HEAD || !gelf_getshdr(section, &header))
		return 0;
	for (size_t low = 0, high = (index->d_size - HEAD_SIZE) / PAIR_SIZE; low < high;) {
		size_t middle = (low + high) / 2;
		uint64_t start = header.sh_addr +
				 (uint64_t)(int32_t)load_le32((const uint8_t *)index->d_buf +
							      HEAD_SIZE + middle * PAIR_SIZE);
		if (start > address) {
			high = middle;
		} else {
			found = start;
			low = middle + 1;
		}
	}
	return found;
}

static bool has_unwind_entry(Dwfl *dwfl, uint64_t pc)
{
	Dwarf_Addr bias;
	Dwarf_Frame *frame = NULL;
	Dwarf_CFI *tables = dwfl_module_eh_cfi(dwfl_addrmodule(dwfl, pc), &bias);
	bool found = tables && !dwarf_cfi_addrframe(tables, pc - bias, &frame);
	free(frame);
	return found;
}

/* The stack pointer that was recorded for the call which returns to this frame: one word below the
 * frame's own. Where calls push their return address, that is the last word that libdw has read.
 * Before version 0.188, it has no way to ask for a register. */
static uint64_t sp_of_callee(const struct unwinder *unwinder, Dwfl_Frame *frame)
{
	Dwarf_Word sp = 0;
	if (!attach_port.has_link_register)
		return unwinder->last_read;
#if _ELFUTILS_PREREQ(0, 188)
	dwfl_frame_reg(frame, attach_port.dwarf_sp, &sp);
#else
	(void)frame;
#endif
	return sp ? sp - sizeof sp : 0;
}

static int take_frame(Dwfl_Frame *frame, void *argument)
{
	struct unwinder *unwinder = argument;
	unwound_call_vec *calls = &unwinder->calls;
	Dwarf_Addr pc, return_slot = sp_of_callee(unwinder, frame);
	bool is_exact;
	if (!dwfl_frame_pc(frame, &pc, &is_exact) || unwinder->frames++ == FRAME_LIMIT)
		return DWARF_CB_ABORT;
	if (calls->count && !vec_last(calls)->sp)
		vec_last(calls)->sp = return_slot;
	if (is_exact && unwinder->frames > 1)
		vec_push(&unwinder->interruptions, pc);
	pc -= !is_exact;
	const struct tracee_module *module = tracee_module_at(unwinder->tracee, pc);
	if (module && module_is_traced(module) && has_unwind_entry(unwinder->dwfl, pc))
		vec_push(calls, (struct unwound_call){ module,
						       function_start(&module->sites.binary,
								      pc - module->loaded.bias),
						       0 });
	return DWARF_CB_OK;
}

unwound_call_vec unwinder_calls(struct unwinder *unwinder, struct ptraced_thread *thread)
{
	unwinder->thread = thread;
	unwinder->calls = (unwound_call_vec){ 0 };
	unwinder->frames = unwinder->interruptions.count = 0;
	dwfl_getthread_frames(unwinder->dwfl, thread->tid, take_frame, unwinder);
	while (unwinder->calls.count && !vec_last(&unwinder->calls)->sp)
		unwinder->calls.count--;
	return unwinder->calls;
}

const interruption_vec *unwinder_interruptions(const struct unwinder *unwinder)
{
	return &unwinder->interruptions;
}

void unwinder_free(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	dwfl_end(unwinder->dwfl);
	vec_free(&unwinder->interruptions);
	free(unwinder);
}
