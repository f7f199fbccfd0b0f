#pragma once

/* At load time: points the program past those of our exports that would change what it does. */
void bypass_wrong_exports(void);
