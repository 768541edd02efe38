/* Which instructions the compiler may use, for C and for assembly. Part of axlenode (MIT). */
#ifndef AXLE_CPU_H
#define AXLE_CPU_H

#if defined(__ARM_FEATURE_DSP) && defined(__thumb2__) && defined(__GNUC__) && \
    !defined(__ARM_BIG_ENDIAN)
#define AXLE_DSP 1
#define AXLE_IF_DSP(routine) routine
#else
#define AXLE_DSP 0
#define AXLE_IF_DSP(routine) NULL
#endif

#if AXLE_DSP && defined(__ARM_FEATURE_MVE)
#define AXLE_HELIUM 1
#define AXLE_IF_HELIUM(routine) routine
#else
#define AXLE_HELIUM 0
#define AXLE_IF_HELIUM(routine) NULL
#endif

#endif
