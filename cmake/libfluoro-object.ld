/* Marks where the runtime's zeroed data lies, once it is part of a program. */
SECTIONS {
	.bss 0 : {
		HIDDEN(fluoro_memory_start = .);
		*(.bss)
		HIDDEN(fluoro_memory_end = .);
	}
}
