## libtarry-mpi uses only the public functions of libtarry, and the list of
## engine/base/list.h, which is a header alone. Its threads outlive a dlclose.
if HAVE_MPI
lib_LTLIBRARIES += libtarry-mpi.la
pkginclude_HEADERS += include/tarry/mpi.h
pkgconfig_DATA += distributed/tarry-mpi.pc
endif
libtarry_mpi_la_LIBTOOLFLAGS =
libtarry_mpi_la_LDFLAGS = $(libtarry_la_LDFLAGS)
libtarry_mpi_la_LIBADD = libtarry.la $(MPI_LIBS) $(UV_LIBS) -lm
mpi_program_libs = libtarry-mpi.la $(LDADD) $(MPI_LIBS)

libtarry_mpi_la_SOURCES =
libtarry_mpi_la_SOURCES += distributed/bulk.c
libtarry_mpi_la_SOURCES += distributed/bulk.h
libtarry_mpi_la_SOURCES += distributed/call.c
libtarry_mpi_la_SOURCES += distributed/call.h
libtarry_mpi_la_SOURCES += distributed/card.c
libtarry_mpi_la_SOURCES += distributed/card.h
libtarry_mpi_la_SOURCES += distributed/channel.c
libtarry_mpi_la_SOURCES += distributed/channel.h
libtarry_mpi_la_SOURCES += distributed/comm.c
libtarry_mpi_la_SOURCES += distributed/comm.h
libtarry_mpi_la_SOURCES += distributed/errors.c
libtarry_mpi_la_SOURCES += distributed/errors.h
libtarry_mpi_la_SOURCES += distributed/exchange.c
libtarry_mpi_la_SOURCES += distributed/exchange.h
libtarry_mpi_la_SOURCES += distributed/ranks.h
libtarry_mpi_la_SOURCES += distributed/reduce.c
libtarry_mpi_la_SOURCES += distributed/reduce.h
libtarry_mpi_la_SOURCES += distributed/server.c
libtarry_mpi_la_SOURCES += distributed/server.h
libtarry_mpi_la_SOURCES += distributed/submit.c
libtarry_mpi_la_SOURCES += distributed/submit.h
libtarry_mpi_la_SOURCES += distributed/system.c
libtarry_mpi_la_SOURCES += distributed/system.h
libtarry_mpi_la_SOURCES += distributed/trees.c
libtarry_mpi_la_SOURCES += distributed/vote.c
libtarry_mpi_la_SOURCES += distributed/vote.h
libtarry_mpi_la_SOURCES += distributed/waiters.c
libtarry_mpi_la_SOURCES += distributed/waiters.h
