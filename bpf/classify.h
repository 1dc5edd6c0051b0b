/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The classifiers, of which a lab has at most one. A classifier NAME has two functions: NAME_classify may change a
 * frame's DSCP before admission, and NAME_refused hears that the buffer did not take the frame. Its plan gives it
 * its parameters and the size of its table.
 */
#pragma once

#include "nuwa.h"

#define CLASSIFIERS(X) X(nuwa)

#define CLASSIFIER_NUMBER(name) CLASSIFIER_##name,
enum classifier {
	NO_CLASSIFIER,
	CLASSIFIERS(CLASSIFIER_NUMBER)
};

INLINE void classify(struct packet *p)
{
#define CLASSIFY(name)                                                                                                 \
	if (lab_of(p)->classifier == CLASSIFIER_##name)                                                                \
		name##_classify(p);
	CLASSIFIERS(CLASSIFY)
}

INLINE void report_refusal(struct packet *p)
{
#define REFUSED(name)                                                                                                  \
	if (lab_of(p)->classifier == CLASSIFIER_##name)                                                                \
		name##_refused(p);
	CLASSIFIERS(REFUSED)
}
