/* The element "testrepeater" uses the parts of the runtime that a one-in, one-out element doesn't.
 *
 * It puts each cloud out as many times as its property "copies" says, a millisecond apart, and once
 * more on its pad "extra" if that is linked. At the end it adds a cloud of one point, whose x is
 * the number of clouds since the last reset, and whose y is the number of resets. */
#pragma once

/* Makes the element known. It may be called more than once. */
void repeater_register (void);
