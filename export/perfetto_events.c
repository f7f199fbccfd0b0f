/* One stack of slices for a thread. A frame that is only sampled lasts until an event shows another stack. */
#include "export/perfetto_parts.h"

/* Perfetto drops the begin of a 513th slice but not its end. One level is for the marks of messages. */
#define MOST_DEPTH 511
/* Perfetto drops a flow that ends before it begins, and other messages may have put off its begin. */
#define LEAST_FLIGHT_NS 16

struct frame {
	uint32_t region, site;
	bool is_sampled;
	uint64_t calls; /* 0 for one that is entered again after a pause */
	uint64_t sent, received;
	uint64_t receives; /* messages, matched or not */
};

enum stage {
	BEFORE,
	INSIDE,
	AFTER
};

struct timeline {
	const struct perfetto *perfetto;
	uint32_t location;
	GString *text;
	enum stage stage;
	int64_t time_ns;
	int64_t edge_ns; /* of the last begin or end */
	int64_t flow_ns; /* of the last flow event */
	GArray *frames;
	GArray *calls; /* the depth of each frame that was entered */
	GArray *chain;
	struct perfetto_counters *counters;
	const struct detail_message *messages;
	uint64_t next_send, next_receive, message_end;
};

static struct frame *frame_at(const struct timeline *timeline, guint depth)
{
	return &g_array_index(timeline->frames, struct frame, depth);
}

/* The frames up to this depth end only with a leave. */
static guint entered_depth(const struct timeline *timeline)
{
	return timeline->calls->len ? g_array_index(timeline->calls, guint, timeline->calls->len - 1) : 0;
}

/* Puts off this event, and those that follow too soon. */
static void delay_to(struct timeline *timeline, int64_t time_ns)
{
	timeline->time_ns = CLAMP(time_ns, timeline->time_ns, timeline->perfetto->to_ns);
}

/* Chrome binds a flow by its time alone, so that lies strictly inside the slice. */
static void open_edge(struct timeline *timeline, char phase)
{
	delay_to(timeline, timeline->flow_ns + 1);
	timeline->edge_ns = timeline->time_ns;
	perfetto_open(timeline->perfetto, timeline->text, phase, timeline->location, TRACK_CALLS, timeline->time_ns);
}

static void write_begin(struct timeline *timeline, guint depth)
{
	const struct perfetto *perfetto = timeline->perfetto;
	const struct frame *frame = frame_at(timeline, depth);
	GString *text = timeline->text;
	if (timeline->stage != INSIDE || depth >= MOST_DEPTH)
		return;
	open_edge(timeline, 'B');
	g_string_append(g_string_append(text, ",\"name\":"), perfetto->regions[frame->region]);
	g_string_append(g_string_append(text, ",\"cat\":\""),
	                frame->is_sampled ? "sampled" : trace_kind_name(perfetto->trace->regions[frame->region].kind));
	g_string_append_c(text, '"');
	bool has_site = frame->site != TRACE_NONE, has_calls = !frame->is_sampled && frame->calls != 1;
	if (has_site)
		g_string_append(g_string_append(text, ",\"args\":{\"site\":"), perfetto->sites[frame->site]);
	if (has_calls)
		perfetto_add_number(text, has_site ? ",\"calls\":" : ",\"args\":{\"calls\":", frame->calls);
	if (has_site || has_calls)
		g_string_append_c(text, '}');
	perfetto_close(perfetto, text);
}

static void write_end(struct timeline *timeline, guint depth)
{
	const struct frame *frame = frame_at(timeline, depth);
	GString *text = timeline->text;
	if (timeline->stage != INSIDE || depth >= MOST_DEPTH)
		return;
	open_edge(timeline, 'E');
	if (frame->sent || frame->received) {
		perfetto_add_number(text, ",\"args\":{\"bytes_out\":", frame->sent);
		perfetto_add_number(text, ",\"bytes_in\":", frame->received);
		g_string_append_c(text, '}');
	}
	perfetto_close(timeline->perfetto, text);
}

static void begin_mark(struct timeline *timeline, const char *name)
{
	open_edge(timeline, 'B');
	g_string_append(g_string_append(timeline->text, ",\"cat\":\"message\",\"name\":\""), name);
	perfetto_close(timeline->perfetto, g_string_append_c(timeline->text, '"'));
}

static void end_mark(struct timeline *timeline)
{
	open_edge(timeline, 'E');
	perfetto_close(timeline->perfetto, timeline->text);
}

static void open_flow(struct timeline *timeline, char phase, const struct detail_message *message)
{
	timeline->flow_ns = MIN(timeline->edge_ns + 1, timeline->perfetto->to_ns);
	perfetto_open(timeline->perfetto, timeline->text, phase, timeline->location, TRACK_CALLS, timeline->flow_ns);
	perfetto_add_number(timeline->text, ",\"cat\":\"message\",\"name\":\"message\",\"id\":", message->id);
}

/* Both sides come to the same answer. */
static bool is_shown(const struct perfetto *perfetto, const struct detail_message *message)
{
	return perfetto->from_ns <= message->send_ns && message->send_ns <= message->receive_ns &&
	       MAX(message->receive_ns, message->send_ns + LEAST_FLIGHT_NS) + 1 < perfetto->to_ns &&
	       excerpt_has_rank(perfetto->excerpt, perfetto->trace->locations[message->peer].rank);
}

/* Matched messages come in the order of their events. Returns NULL if the next one's time has not come. */
static const struct detail_message *take_message(struct timeline *timeline, bool is_send)
{
	uint64_t *next = is_send ? &timeline->next_send : &timeline->next_receive;
	while (*next < timeline->message_end && timeline->messages[*next].is_send != is_send)
		++*next;
	if (*next == timeline->message_end)
		return NULL;
	const struct detail_message *message = &timeline->messages[*next];
	if ((is_send ? message->send_ns : message->receive_ns) > timeline->time_ns)
		return NULL;
	++*next;
	return message;
}

static void write_sends(struct timeline *timeline, uint64_t most)
{
	for (const struct detail_message *message; most && (message = take_message(timeline, true)); most--) {
		if (!is_shown(timeline->perfetto, message))
			continue;
		bool needs_mark = !timeline->calls->len || timeline->frames->len > MOST_DEPTH;
		if (needs_mark)
			begin_mark(timeline, "sent");
		open_flow(timeline, 's', message);
		perfetto_add_number(timeline->text, ",\"args\":{\"bytes\":", message->bytes);
		perfetto_add_number(timeline->text, ",\"tag\":", message->tag);
		perfetto_close(timeline->perfetto, g_string_append_c(timeline->text, '}'));
		if (needs_mark)
			end_mark(timeline);
	}
}

/* Perfetto points a flow at the slice that began later, which a call that waited did not. So flows end in a mark. */
static void write_receives(struct timeline *timeline, uint64_t most)
{
	bool is_marked = false;
	for (const struct detail_message *message; most && (message = take_message(timeline, false)); most--) {
		if (!is_shown(timeline->perfetto, message))
			continue;
		int64_t earliest_ns = message->send_ns + LEAST_FLIGHT_NS;
		if (!is_marked || earliest_ns > timeline->edge_ns) {
			if (is_marked)
				end_mark(timeline);
			delay_to(timeline, earliest_ns);
			begin_mark(timeline, "received");
			is_marked = true;
		}
		open_flow(timeline, 'f', message);
		perfetto_close(timeline->perfetto, g_string_append(timeline->text, ",\"bp\":\"e\""));
	}
	if (is_marked)
		end_mark(timeline);
}

static void push(struct timeline *timeline, struct frame frame)
{
	g_array_append_val(timeline->frames, frame);
	write_begin(timeline, timeline->frames->len - 1);
}

static void pop_to(struct timeline *timeline, guint depth)
{
	for (; timeline->frames->len > depth; timeline->frames->len--) {
		write_receives(timeline, frame_at(timeline, timeline->frames->len - 1)->receives);
		write_end(timeline, timeline->frames->len - 1);
	}
}

static void advance(struct timeline *timeline, int64_t time_ns)
{
	const struct perfetto *perfetto = timeline->perfetto;
	if (timeline->stage == BEFORE && time_ns >= perfetto->from_ns) {
		timeline->stage = INSIDE;
		timeline->time_ns = perfetto->from_ns;
		for (guint i = 0; i < timeline->frames->len; i++)
			write_begin(timeline, i);
	}
	delay_to(timeline, time_ns);
	if (time_ns > perfetto->to_ns) {
		/* A send's record can come later than its receive's. */
		write_sends(timeline, UINT64_MAX);
		pop_to(timeline, 0);
		timeline->stage = AFTER;
	}
}

/* Makes the frames below the innermost call those that the context has below it. */
static void show_stack(struct timeline *timeline, uint32_t context)
{
	const struct trace_context *contexts = timeline->perfetto->trace->contexts;
	guint depth = entered_depth(timeline);
	uint32_t entered = depth ? frame_at(timeline, depth - 1)->region : TRACE_NONE;
	GArray *chain = timeline->chain;
	for (chain->len = 0; context != TRACE_NONE && contexts[context].region != entered;
	     context = contexts[context].parent)
		g_array_append_val(chain, contexts[context].region);
	const uint32_t *regions = (const void *)chain->data;
	guint left = chain->len;
	while (left && depth < timeline->frames->len && frame_at(timeline, depth)->region == regions[left - 1])
		depth++, left--;
	pop_to(timeline, depth);
	while (left)
		push(timeline, (struct frame){.region = regions[--left], .site = TRACE_NONE, .is_sampled = true});
}

static void enter(struct timeline *timeline, const struct event *event)
{
	uint32_t context = event->call.context;
	show_stack(timeline, context == TRACE_NONE ? context : timeline->perfetto->trace->contexts[context].parent);
	push(timeline, (struct frame){event->call.region, event->call.site, .calls = event->call.calls});
	g_array_append_val(timeline->calls, timeline->frames->len);
}

static void leave(struct timeline *timeline)
{
	pop_to(timeline, entered_depth(timeline) - 1);
	timeline->calls->len--;
}

static void add_bytes(const struct timeline *timeline, uint64_t sent, uint64_t received)
{
	if (!timeline->calls->len)
		return;
	struct frame *call = frame_at(timeline, entered_depth(timeline) - 1);
	call->sent += sent;
	call->received += received;
}

static void add_send(struct timeline *timeline, uint64_t bytes)
{
	add_bytes(timeline, bytes, 0);
	if (timeline->calls->len)
		pop_to(timeline, entered_depth(timeline));
	write_sends(timeline, 1);
}

static void add_receive(struct timeline *timeline, uint64_t bytes)
{
	add_bytes(timeline, 0, bytes);
	if (timeline->calls->len)
		frame_at(timeline, entered_depth(timeline) - 1)->receives++;
	else
		write_receives(timeline, 1);
}

static void add_event(struct timeline *timeline, const struct event *event)
{
	switch (event->kind) {
	case EVENT_ENTER:
		enter(timeline, event);
		break;
	case EVENT_LEAVE:
		leave(timeline);
		break;
	case EVENT_SAMPLE:
		show_stack(timeline, event->call.context);
		break;
	case EVENT_MEASUREMENT_OFF:
	case EVENT_TEAM_END:
		show_stack(timeline, TRACE_NONE);
		break;
	case EVENT_SEND:
	case EVENT_SEND_START:
		add_send(timeline, event->message.bytes);
		break;
	case EVENT_RECEIVE:
	case EVENT_RECEIVE_DONE:
		add_receive(timeline, event->message.bytes);
		break;
	case EVENT_COLLECTIVE_END:
	case EVENT_COLLECTIVE_DONE:
		add_bytes(timeline, event->collective.sent, event->collective.received);
		break;
	case EVENT_WINDOW_TRANSFER:
		add_bytes(timeline, event->window.sent, event->window.received);
		break;
	case EVENT_FILE_TRANSFER:
		add_bytes(timeline, event->file.written, event->file.read);
		break;
	default:
		break;
	}
}

static void add_events(const struct event *events, size_t count, void *context)
{
	struct timeline *timeline = context;
	for (size_t i = 0; i < count; i++) {
		if (timeline->stage != AFTER)
			advance(timeline, events[i].time_ns);
		/* Also after the excerpt, as the next reading gives its last rate. */
		if (events[i].kind == EVENT_COUNTER)
			perfetto_counters_add(timeline->counters, &events[i]);
		else if (timeline->stage != AFTER)
			add_event(timeline, &events[i]);
	}
}

gboolean perfetto_write_events(const struct perfetto *perfetto, uint32_t location, GString *text, GError **error)
{
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
	g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(guint));
	g_autoptr(GArray) chain = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	struct perfetto_share share = perfetto->shares[location];
	GMappedFile *messages = perfetto->workers[share.worker].messages;
	struct timeline timeline = {.perfetto = perfetto,
	                            .location = location,
	                            .text = text,
	                            .flow_ns = -1,
	                            .frames = frames,
	                            .calls = calls,
	                            .chain = chain,
	                            .counters = perfetto_counters_new(perfetto, location, text),
	                            .messages = messages ? (const void *)g_mapped_file_get_contents(messages) : NULL,
	                            .next_send = share.first,
	                            .next_receive = share.first,
	                            .message_end = share.end};
	gboolean ok = trace_read(perfetto->trace, location, add_events, &timeline, NULL, error);
	pop_to(&timeline, 0);
	perfetto_counters_finish(timeline.counters, timeline.stage != BEFORE);
	return ok;
}
