#include "runtime/unwind/cfi.h"

#include "runtime/unwind/arch.h"
#include "runtime/unwind/expression.h"
#include "runtime/unwind/reader.h"

#define REMEMBERED_MAX 4
#define RECORD_BYTES_MAX (1u << 20)

enum {
	CFA_NOP = 0x00,
	CFA_SET_LOC = 0x01,
	CFA_ADVANCE_LOC1 = 0x02,
	CFA_ADVANCE_LOC2 = 0x03,
	CFA_ADVANCE_LOC4 = 0x04,
	CFA_OFFSET_EXTENDED = 0x05,
	CFA_RESTORE_EXTENDED = 0x06,
	CFA_UNDEFINED = 0x07,
	CFA_SAME_VALUE = 0x08,
	CFA_REGISTER = 0x09,
	CFA_REMEMBER_STATE = 0x0a,
	CFA_RESTORE_STATE = 0x0b,
	CFA_DEF_CFA = 0x0c,
	CFA_DEF_CFA_REGISTER = 0x0d,
	CFA_DEF_CFA_OFFSET = 0x0e,
	CFA_DEF_CFA_EXPRESSION = 0x0f,
	CFA_EXPRESSION = 0x10,
	CFA_OFFSET_EXTENDED_SF = 0x11,
	CFA_DEF_CFA_SF = 0x12,
	CFA_DEF_CFA_OFFSET_SF = 0x13,
	CFA_VAL_OFFSET = 0x14,
	CFA_VAL_OFFSET_SF = 0x15,
	CFA_VAL_EXPRESSION = 0x16,
	CFA_NEGATE_RA_STATE = 0x2d,
	CFA_GNU_ARGS_SIZE = 0x2e,
	/* These three carry an operand in their low six bits. */
	CFA_ADVANCE_LOC = 0x40,
	CFA_OFFSET = 0x80,
	CFA_RESTORE = 0xc0,
};

/* What a group of functions has in common (the CIE). */
struct common {
	uintptr_t instructions, end;
	uint64_t code_factor, data_factor, return_register;
	uint8_t address_encoding;
	bool has_augmentation_data, is_signal;
};

struct machine {
	struct reader reader;
	struct common common;
	uintptr_t function;
	uintptr_t row_start, row_end;
	struct row row, initial, remembered[REMEMBERED_MAX];
	unsigned remembered_count;
};

/* Returns the address of the description (FDE) of the last function that starts at or before `pc`, or 0. */
static uintptr_t search_header(struct reader *reader, uintptr_t header, uintptr_t pc)
{
	uint8_t version = read_byte(reader);
	uint8_t frames_encoding = read_byte(reader);
	uint8_t count_encoding = read_byte(reader);

	if (version != 1 || read_byte(reader) != (ENCODING_FROM_HEADER | ENCODING_S32))
		return 0;
	read_encoded(reader, frames_encoding & ENCODING_FORMAT);

	uint64_t low = 0, high = (uint32_t)read_encoded(reader, count_encoding);
	uintptr_t table = reader->at, found = 0;

	while (low < high && !reader->failed) {
		uint64_t middle = (low + high) / 2;

		reader->at = table + 8 * middle;
		if (header + read_signed(reader, 4) <= pc) {
			found = header + read_signed(reader, 4);
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return found;
}

static uintptr_t read_record_end(struct reader *reader)
{
	uint64_t length = read_unsigned(reader, 4);

	if (length == 0 || length > RECORD_BYTES_MAX)
		reader->failed = true;
	return reader->at + length;
}

/* `letters` holds the augmentation string after its "z", first letter lowest. */
static void read_augmentation(struct reader *reader, uint64_t letters, struct common *common)
{
	uint64_t length = read_uleb(reader);
	uintptr_t end = reader->at + length;

	for (; letters; letters >>= 8) {
		uint8_t letter = letters;

		if (letter == 'R')
			common->address_encoding = read_byte(reader);
		else if (letter == 'P')
			read_encoded(reader, read_byte(reader) & ENCODING_FORMAT);
		else if (letter == 'L')
			read_byte(reader);
		else if (letter == 'S')
			common->is_signal = true;
	}
	reader->at = end;
}

static bool read_common(struct reader *reader, struct common *common)
{
	*common = (struct common){.end = read_record_end(reader)};

	uint64_t id = read_unsigned(reader, 4), letters = 0, letter;
	uint8_t version = read_byte(reader);

	for (unsigned shift = 0; (letter = read_byte(reader)) && shift < 64; shift += 8)
		letters |= letter << shift;
	common->has_augmentation_data = (uint8_t)letters == 'z';
	if (id || letter || (version != 1 && version != 3) || (letters && !common->has_augmentation_data))
		return false;
	common->code_factor = read_uleb(reader);
	common->data_factor = read_sleb(reader);
	common->return_register = version == 1 ? read_byte(reader) : read_uleb(reader);
	if (common->has_augmentation_data)
		read_augmentation(reader, letters >> 8, common);
	common->instructions = reader->at;
	return !reader->failed;
}

/* NULL for the registers that a walk does not follow. */
static struct location *column(const struct machine *machine, struct row *row, uint64_t reg)
{
	if (reg == machine->common.return_register)
		return &row->return_address;
	return reg == ARCH_FP ? &row->fp : reg == ARCH_BASE ? &row->base : NULL;
}

static struct location location_of(enum location_kind kind, uint64_t reg, uint64_t offset)
{
	if (reg >= ARCH_REGISTERS || (int64_t)offset != (int32_t)offset)
		return (struct location){.kind = LOCATION_IS_REGISTER, .reg = ARCH_REGISTERS};
	return (struct location){.kind = kind, .reg = reg, .offset = (int32_t)offset};
}

/* Realigned frames use the expressions "register + offset" and a load from there, which need no interpreter. */
static struct location read_expression(struct machine *machine, bool gives_address)
{
	struct reader *reader = &machine->reader;
	struct location location = location_of(gives_address ? LOCATION_AT_EXPRESSION : LOCATION_IS_EXPRESSION, 0,
	                                       reader->at - machine->function);
	uint64_t length = read_uleb(reader);
	uintptr_t end = reader->at + length;
	unsigned reg = read_byte(reader) - OP_BREG0;

	if (reg < 32) {
		int64_t offset = read_sleb(reader);

		if (reader->at == end)
			location =
			        location_of(gives_address ? LOCATION_AT_REGISTER : LOCATION_IS_REGISTER, reg, offset);
		else if (!gives_address && reader->at + 1 == end && read_byte(reader) == OP_DEREF)
			location = location_of(LOCATION_AT_REGISTER, reg, offset);
	}
	reader->failed |= length > RECORD_BYTES_MAX;
	reader->at = end;
	return location;
}

static struct location read_location(struct machine *machine, uint8_t op, uint64_t reg)
{
	struct reader *reader = &machine->reader;
	uint64_t factor = machine->common.data_factor;
	const struct location *initial = column(machine, &machine->initial, reg);

	switch (op) {
	case CFA_OFFSET_EXTENDED:
		return location_of(LOCATION_AT_CFA, 0, read_uleb(reader) * factor);
	case CFA_OFFSET_EXTENDED_SF:
		return location_of(LOCATION_AT_CFA, 0, read_sleb(reader) * factor);
	case CFA_VAL_OFFSET:
		return location_of(LOCATION_IS_CFA, 0, read_uleb(reader) * factor);
	case CFA_VAL_OFFSET_SF:
		return location_of(LOCATION_IS_CFA, 0, read_sleb(reader) * factor);
	case CFA_REGISTER:
		return location_of(LOCATION_IS_REGISTER, read_uleb(reader), 0);
	case CFA_EXPRESSION:
	case CFA_VAL_EXPRESSION:
		return read_expression(machine, op == CFA_EXPRESSION);
	case CFA_RESTORE_EXTENDED:
		return initial ? *initial : location_of(LOCATION_UNCHANGED, 0, 0);
	case CFA_SAME_VALUE:
		return location_of(LOCATION_UNCHANGED, 0, 0);
	default:
		reader->failed |= op != CFA_UNDEFINED;
		return location_of(LOCATION_UNDEFINED, 0, 0);
	}
}

static void define_register(struct machine *machine, uint8_t op, uint64_t reg)
{
	struct location location = read_location(machine, op, reg);
	struct location *target = column(machine, &machine->row, reg);

	if (target)
		*target = location;
}

static void define_cfa(struct machine *machine, uint8_t op)
{
	struct reader *reader = &machine->reader;
	uint64_t reg = machine->row.cfa.reg, offset = machine->row.cfa.offset;

	if (op == CFA_DEF_CFA || op == CFA_DEF_CFA_SF || op == CFA_DEF_CFA_REGISTER)
		reg = read_uleb(reader);
	if (op == CFA_DEF_CFA || op == CFA_DEF_CFA_OFFSET)
		offset = read_uleb(reader);
	else if (op != CFA_DEF_CFA_REGISTER)
		offset = read_sleb(reader) * machine->common.data_factor;
	machine->row.cfa = location_of(LOCATION_IS_REGISTER, reg, offset);
}

static void remember_row(struct machine *machine)
{
	if (machine->remembered_count < REMEMBERED_MAX)
		machine->remembered[machine->remembered_count++] = machine->row;
	else
		machine->reader.failed = true;
}

static void restore_row(struct machine *machine)
{
	if (machine->remembered_count)
		machine->row = machine->remembered[--machine->remembered_count];
	else
		machine->reader.failed = true;
}

static void change_row(struct machine *machine, uint8_t op)
{
	switch (op) {
	case CFA_NOP:
	case CFA_NEGATE_RA_STATE:
		break;
	case CFA_GNU_ARGS_SIZE:
		read_uleb(&machine->reader);
		break;
	case CFA_REMEMBER_STATE:
		remember_row(machine);
		break;
	case CFA_RESTORE_STATE:
		restore_row(machine);
		break;
	case CFA_DEF_CFA:
	case CFA_DEF_CFA_SF:
	case CFA_DEF_CFA_REGISTER:
	case CFA_DEF_CFA_OFFSET:
	case CFA_DEF_CFA_OFFSET_SF:
		define_cfa(machine, op);
		break;
	case CFA_DEF_CFA_EXPRESSION:
		machine->row.cfa = read_expression(machine, false);
		break;
	default:
		if (op >= CFA_OFFSET)
			define_register(machine, op >= CFA_RESTORE ? CFA_RESTORE_EXTENDED : CFA_OFFSET_EXTENDED,
			                op & 0x3f);
		else
			define_register(machine, op, read_uleb(&machine->reader));
	}
}

/* Executes one instruction, and returns the code address that the following ones describe. */
static uintptr_t execute(struct machine *machine)
{
	struct reader *reader = &machine->reader;
	uint8_t op = read_byte(reader);
	uint64_t advance = 0;

	if (op == CFA_SET_LOC)
		return read_encoded(reader, machine->common.address_encoding);
	if ((op & 0xc0) == CFA_ADVANCE_LOC)
		advance = op & 0x3f;
	else if (op >= CFA_ADVANCE_LOC1 && op <= CFA_ADVANCE_LOC4)
		advance = read_unsigned(reader, 1u << (op - CFA_ADVANCE_LOC1));
	else
		change_row(machine, op);
	return machine->row_start + advance * machine->common.code_factor;
}

static void run_to(struct machine *machine, uintptr_t instructions, uintptr_t end, uintptr_t pc)
{
	machine->reader.at = instructions;
	while (machine->reader.at < end && !machine->reader.failed) {
		uintptr_t next = execute(machine);

		if (next > pc) {
			if (next < machine->row_end)
				machine->row_end = next;
			return;
		}
		machine->row_start = next;
	}
}

/* Leaves the row for `pc` in the machine, whose reader is at a function's description. */
static bool run_description(struct machine *machine, uintptr_t pc)
{
	struct reader *reader = &machine->reader;
	uintptr_t end = read_record_end(reader), link = reader->at;

	reader->at = link - read_unsigned(reader, 4);
	if (!read_common(reader, &machine->common))
		return false;
	reader->at = link + 4;
	machine->function = machine->row_start = read_encoded(reader, machine->common.address_encoding);
	machine->row_end = machine->function + read_encoded(reader, machine->common.address_encoding & ENCODING_FORMAT);
	if (pc < machine->function || pc >= machine->row_end)
		return false;

	uint64_t skipped = machine->common.has_augmentation_data ? read_uleb(reader) : 0;
	uintptr_t instructions = reader->at + skipped;

	run_to(machine, machine->common.instructions, machine->common.end, pc);
	machine->initial = machine->row;
	run_to(machine, instructions, end, pc);
	return !reader->failed;
}

bool cfi_find_rule(uintptr_t header, uintptr_t pc, struct rule *rule)
{
	struct machine machine = {0};

	reader_init(&machine.reader, header);
	machine.reader.at = search_header(&machine.reader, header, pc);
	if (!machine.reader.at || !run_description(&machine, pc))
		return false;
	*rule = (struct rule){
	        .start = machine.row_start,
	        .size = machine.row_end - machine.row_start,
	        .function = machine.function,
	        .row = machine.row,
	        .kind = machine.common.is_signal ? RULE_SIGNAL : RULE_ROW,
	};
	return true;
}
