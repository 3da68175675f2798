#include "args/frame_base.h"

enum { ROW_LIMIT = 32, SAVED_REGISTER_LIMIT = 32 };

static unsigned count_saved_registers(Dwarf_Frame *row)
{
	unsigned saved = 0;
	for (int number = 0; number < SAVED_REGISTER_LIMIT; number++) {
		Dwarf_Op room[3], *ops;
		size_t count;
		saved += !dwarf_frame_register(row, number, room, &ops, &count) && count;
	}
	return saved;
}

/* The prologue ends at the row that has the saved registers' places, or else at the second. A
 * push of some call's arguments comes later. */
static void find_distance(Dwarf_CFI *table, uint64_t address, uint64_t end, struct frame_base *base)
{
	unsigned most_saved = 0;
	Dwarf_Frame *row;
	for (int i = 0;
	     i < ROW_LIMIT && address < end && !dwarf_cfi_addrframe(table, address, &row); i++) {
		Dwarf_Op *rule;
		size_t count;
		unsigned saved = count_saved_registers(row);
		if (!dwarf_frame_cfa(row, &rule, &count) && count == 1 &&
		    rule->atom == DW_OP_bregx && rule->number == base->dwarf_register &&
		    (!base->known || i == 1 || saved > most_saved)) {
			base->known = true;
			base->distance = (int64_t)rule->number2;
			most_saved = saved;
		}
		Dwarf_Addr next = end;
		dwarf_frame_info(row, NULL, &next, NULL);
		address = next;
		free(row);
	}
}

struct frame_base frame_base_of(Dwarf_CFI *table, Dwarf_Die *function, uint64_t address)
{
	struct frame_base base = { .dwarf_register = UINT64_MAX };
	Dwarf_Attribute attribute;
	Dwarf_Addr low, high;
	Dwarf_Op *ops;
	size_t count;
	if (dwarf_getlocation(dwarf_attr(function, DW_AT_frame_base, &attribute), &ops, &count) ||
	    count != 1)
		return base;
	base.known = ops->atom == DW_OP_call_frame_cfa;
	if (ops->atom >= DW_OP_reg0 && ops->atom <= DW_OP_reg31 && table &&
	    !dwarf_lowpc(function, &low) && !dwarf_highpc(function, &high)) {
		base.dwarf_register = ops->atom - (unsigned)DW_OP_reg0;
		find_distance(table, address, address + high - low, &base);
	}
	return base;
}
