/*
 * Shares out the items of one query. Its own thread begins alone, and calls for helpers once the rest looks long. It
 * never waits for one to start, only for the items that helpers have taken.
 */
#pragma once

#define TEAM_MEMBERS 4

/* Member 0 is the caller. It takes items in order from the first; the others take them from the last. */
typedef void (*team_task)(unsigned item, unsigned member, void *context);

void team_run(unsigned items, team_task task, void *context);
