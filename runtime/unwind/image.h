/* What the headers of a loaded ELF file say about it. Async-signal-safe, never faults. */
#pragma once

#include "runtime/unwind/maps.h"

#define BUILD_ID_BYTES_MAX 20

/* Run-time addresses. */
struct image {
	uintptr_t bias;
	uintptr_t code_start, code_end;
	uintptr_t entry_point;
	uintptr_t unwind_tables; /* .eh_frame_hdr, or 0 */
	uintptr_t build_id_address;
	uint8_t build_id_bytes; /* 0 if it has none; a longer one is cut */
	uint8_t build_id[BUILD_ID_BYTES_MAX];
};

/* `header` is where the start of the file is mapped, and `code` an executable mapping of it. */
bool image_read(struct image *image, uintptr_t header, const struct mapping *code);

/* Whether the image's build id is still in its place. False if it has none. */
bool image_is_present(const struct image *image);
