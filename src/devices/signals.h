// Drivers install signal handlers as they start and compile. A JVM needs its own: it divides by zero and reads null
// on purpose. So these two go around such calls. Pairs may nest, and may overlap on several threads.
#pragma once

void signals_save(void);
void signals_restore(void);
