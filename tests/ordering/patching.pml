/* One core turns a sled on and off while another runs through it, under Arm's rules for changing
 * code. A word reaches the running core by steps, each of which may happen at any time, or not until
 * it is forced:
 *
 *   stored -> data cache -> point of unification -> instruction cache -> fetched
 *             `---- port_flush_code forces these -------------'         sync_cores forces this
 *
 * src/runtime/patch/patch.h describes the protocol. The head is always a branch or a nop, so a core
 * runs either its old or its new word. MISSING is the number of a step to leave out. */
#define FLUSH_BODY 1
#define SYNC_BODY 2
#define FLUSH_HEAD 3
#define SYNC_HEAD 4

#define HEAD 0
#define CALL 1
#define TAG 2 /* which the trampoline loads as data */
#define WORDS 3

byte missing;
bit stored[WORDS], data_cache[WORDS], unified[WORDS], instruction_cache[WORDS], fetched[WORDS];
bit promised_on, promised_off; /* from when patching returns until it is called again */

proctype drift(byte word) {
end:	do
	:: d_step { data_cache[word] != stored[word] -> data_cache[word] = stored[word] }
	:: d_step { unified[word] != data_cache[word] -> unified[word] = data_cache[word] }
	:: d_step { instruction_cache[word] != unified[word] -> instruction_cache[word] = unified[word] }
	:: d_step { fetched[word] != instruction_cache[word] -> fetched[word] = instruction_cache[word] }
	od
}

inline flush(step) {
	for (word : 0 .. WORDS - 1) {
		if
		:: missing != step -> data_cache[word] = stored[word]; unified[word] = data_cache[word];
				      instruction_cache[word] = unified[word]
		:: else
		fi
	}
}

inline sync_cores(step) {
	for (word : 0 .. WORDS - 1) {
		if
		:: missing != step -> data_cache[word] = stored[word];
				      fetched[word] = instruction_cache[word]
		:: else
		fi
	}
}

inline switch_head(value) {
	stored[HEAD] = value;
	flush(FLUSH_HEAD);
	sync_cores(SYNC_HEAD)
}

proctype patcher() {
	byte word;
	stored[CALL] = 1;
	stored[TAG] = 1;
	flush(FLUSH_BODY);
	sync_cores(SYNC_BODY);
	switch_head(1);
	promised_on = 1;
	promised_on = 0;
	switch_head(0);
	promised_off = 1
}

proctype runner() {
end:	do
	:: atomic { fetched[HEAD] -> assert(!promised_off) }; assert(fetched[CALL] && data_cache[TAG])
	:: atomic { !fetched[HEAD] -> assert(!promised_on) }
	od
}

init {
	atomic {
		c_code { now.missing = atoi(getenv("MISSING")); };
		run drift(HEAD); run drift(CALL); run drift(TAG);
		run patcher();
		run runner()
	}
}
