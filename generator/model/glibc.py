"""What older releases of glibc lack, for a binary whose symbols do not say which release they need.

A symbol has no version if the binary was not linked to the library that defines it. The tables were
read from conda-forge's sysroots, and a test holds them to those. They omit the _FloatN functions.
"""

from functools import cache

from packaging.version import Version

PARTS_JOINED_LIBC = Version("2.34")
LIBDL, LIBPTHREAD = "libdl.so.2", "libpthread.so.0"
# The symbols of the parts that are separate libraries before that release.
_SYMBOLS_BY_PART = {
    LIBDL: "dladdr dladdr1 dlclose dlerror dlinfo dlmopen dlopen dlsym dlvsym",
    "libanl.so.1": "gai_cancel gai_error gai_suspend getaddrinfo_a",
    "libutil.so.1": "forkpty login login_tty logout logwtmp openpty",
    "librt.so.1": """
        __mq_open_2 aio_cancel aio_cancel64 aio_error aio_error64 aio_fsync aio_fsync64 aio_init
        aio_read aio_read64 aio_return aio_return64 aio_suspend aio_suspend64 aio_write aio_write64
        lio_listio lio_listio64 mq_close mq_getattr mq_notify mq_open mq_receive mq_send mq_setattr
        mq_timedreceive mq_timedsend mq_unlink shm_open shm_unlink timer_create timer_delete
        timer_getoverrun timer_gettime timer_settime
    """,
    "libresolv.so.2": """
        __dn_comp __dn_expand __dn_skipname __res_dnok __res_hnok __res_mailok __res_mkquery
        __res_nmkquery __res_nquery __res_nquerydomain __res_nsearch __res_nsend __res_ownok
        __res_query __res_querydomain __res_search __res_send ns_name_compress ns_name_ntop
        ns_name_pack ns_name_pton ns_name_skip ns_name_uncompress ns_name_unpack
    """,
    LIBPTHREAD: """
        __pthread_cleanup_routine __pthread_getspecific __pthread_key_create __pthread_mutex_destroy
        __pthread_mutex_init __pthread_mutex_lock __pthread_mutex_trylock __pthread_mutex_unlock
        __pthread_mutexattr_destroy __pthread_mutexattr_init __pthread_mutexattr_settype
        __pthread_once __pthread_register_cancel __pthread_register_cancel_defer
        __pthread_rwlock_destroy __pthread_rwlock_init __pthread_rwlock_rdlock
        __pthread_rwlock_tryrdlock __pthread_rwlock_trywrlock __pthread_rwlock_unlock
        __pthread_rwlock_wrlock __pthread_setspecific __pthread_unregister_cancel
        __pthread_unregister_cancel_restore __pthread_unwind_next _pthread_cleanup_pop
        _pthread_cleanup_pop_restore _pthread_cleanup_push _pthread_cleanup_push_defer call_once
        cnd_broadcast cnd_destroy cnd_init cnd_signal cnd_timedwait cnd_wait mtx_destroy mtx_init
        mtx_lock mtx_timedlock mtx_trylock mtx_unlock pthread_atfork pthread_attr_getaffinity_np
        pthread_attr_getguardsize pthread_attr_getstack pthread_attr_getstackaddr
        pthread_attr_getstacksize pthread_attr_setaffinity_np pthread_attr_setguardsize
        pthread_attr_setstack pthread_attr_setstackaddr pthread_attr_setstacksize
        pthread_barrier_destroy pthread_barrier_init pthread_barrier_wait
        pthread_barrierattr_destroy pthread_barrierattr_getpshared pthread_barrierattr_init
        pthread_barrierattr_setpshared pthread_cancel pthread_condattr_getclock
        pthread_condattr_getpshared pthread_condattr_setclock pthread_condattr_setpshared
        pthread_create pthread_detach pthread_getaffinity_np pthread_getattr_default_np
        pthread_getattr_np pthread_getconcurrency pthread_getcpuclockid pthread_getname_np
        pthread_getspecific pthread_join pthread_key_create pthread_key_delete pthread_kill
        pthread_kill_other_threads_np pthread_mutex_consistent pthread_mutex_consistent_np
        pthread_mutex_getprioceiling pthread_mutex_setprioceiling pthread_mutex_timedlock
        pthread_mutex_trylock pthread_mutexattr_destroy pthread_mutexattr_getkind_np
        pthread_mutexattr_getprioceiling pthread_mutexattr_getprotocol pthread_mutexattr_getpshared
        pthread_mutexattr_getrobust pthread_mutexattr_getrobust_np pthread_mutexattr_gettype
        pthread_mutexattr_init pthread_mutexattr_setkind_np pthread_mutexattr_setprioceiling
        pthread_mutexattr_setprotocol pthread_mutexattr_setpshared pthread_mutexattr_setrobust
        pthread_mutexattr_setrobust_np pthread_mutexattr_settype pthread_once pthread_rwlock_destroy
        pthread_rwlock_init pthread_rwlock_rdlock pthread_rwlock_timedrdlock
        pthread_rwlock_timedwrlock pthread_rwlock_tryrdlock pthread_rwlock_trywrlock
        pthread_rwlock_unlock pthread_rwlock_wrlock pthread_rwlockattr_destroy
        pthread_rwlockattr_getkind_np pthread_rwlockattr_getpshared pthread_rwlockattr_init
        pthread_rwlockattr_setkind_np pthread_rwlockattr_setpshared pthread_setaffinity_np
        pthread_setattr_default_np pthread_setconcurrency pthread_setname_np pthread_setschedprio
        pthread_setspecific pthread_sigmask pthread_sigqueue pthread_spin_destroy pthread_spin_init
        pthread_spin_lock pthread_spin_trylock pthread_spin_unlock pthread_testcancel
        pthread_timedjoin_np pthread_tryjoin_np pthread_yield sem_close sem_destroy sem_getvalue
        sem_init sem_open sem_post sem_timedwait sem_trywait sem_unlink sem_wait thrd_create
        thrd_detach thrd_exit thrd_join tss_create tss_delete tss_get tss_set
    """,
}
PARTS_THAT_LINK_LIBPTHREAD = ("librt.so.1", "libanl.so.1")
_SYMBOLS_BY_RELEASE = {
    "2.6": """
        __sched_cpucount epoll_pwait futimens sched_getcpu strerror_l sync_file_range utimensat
    """,
    "2.7": """
        __fread_chk __fread_unlocked_chk __isoc99_fscanf __isoc99_fwscanf __isoc99_scanf
        __isoc99_sscanf __isoc99_swscanf __isoc99_vfscanf __isoc99_vfwscanf __isoc99_vscanf
        __isoc99_vsscanf __isoc99_vswscanf __isoc99_vwscanf __isoc99_wscanf __mq_open_2 __open64_2
        __open_2 __openat64_2 __openat_2 __sched_cpualloc __sched_cpufree eventfd eventfd_read
        eventfd_write mkostemp mkostemp64 signalfd
    """,
    "2.8": """
        __asprintf_chk __dprintf_chk __obstack_printf_chk __obstack_vprintf_chk __vasprintf_chk
        __vdprintf_chk qsort_r timerfd_create timerfd_gettime timerfd_settime
    """,
    "2.9": """
        dup3 epoll_create1 inotify_init1 ns_datetosecs ns_format_ttl ns_get16 ns_get32 ns_initparse
        ns_makecanon ns_msg_getflag ns_name_compress ns_name_ntol ns_name_ntop ns_name_pack
        ns_name_pton ns_name_rollback ns_name_skip ns_name_uncompress ns_name_unpack ns_parse_ttl
        ns_parserr ns_put16 ns_put32 ns_samedomain ns_samename ns_skiprr ns_sprintrr ns_sprintrrf
        ns_subdomain pipe2
    """,
    "2.10": """
        __cxa_at_quick_exit __posix_getopt accept4 endsgent fallocate fallocate64 fgetsgent
        fgetsgent_r getsgent getsgent_r getsgnam getsgnam_r malloc_info preadv preadv64 psiginfo
        putsgent pwritev pwritev64 quick_exit register_printf_modifier register_printf_specifier
        register_printf_type setsgent sgetsgent sgetsgent_r
    """,
    "2.11": "__longjmp_chk execvpe mkostemps mkostemps64 mkstemps mkstemps64 pthread_sigqueue",
    "2.12": """
        ntp_gettimex pthread_getname_np pthread_mutex_consistent pthread_mutexattr_getrobust
        pthread_mutexattr_setrobust pthread_setname_np recvmmsg
    """,
    "2.13": "__fentry__ fanotify_init fanotify_mark prlimit prlimit64",
    "2.14": "clock_adjtime name_to_handle_at open_by_handle_at sendmmsg setns syncfs",
    "2.15": "__fdelt_chk __fdelt_warn process_vm_readv process_vm_writev scandirat scandirat64",
    "2.16": """
        __getauxval __poll_chk __ppoll_chk aligned_alloc c16rtomb c32rtomb getauxval mbrtoc16
        mbrtoc32 timespec_get
    """,
    "2.17": "secure_getenv",
    "2.18": """
        __cxa_thread_atexit_impl __issignaling __issignalingf __issignalingl
        pthread_getattr_default_np pthread_setattr_default_np
    """,
    "2.23": "__signgam fts64_children fts64_close fts64_open fts64_read fts64_set",
    "2.24": "nextdown nextdownf nextdownl nextup nextupf nextupl",
    "2.25": """
        __explicit_bzero_chk __iscanonicall __iseqsig __iseqsigf __iseqsigl canonicalize
        canonicalizef canonicalizel explicit_bzero fegetmode fesetexcept fesetmode fetestexceptflag
        fmaxmag fmaxmagf fmaxmagl fminmag fminmagf fminmagl fromfp fromfpf fromfpl fromfpx fromfpxf
        fromfpxl getentropy getpayload getpayloadf getpayloadl getrandom llogb llogbf llogbl
        roundeven roundevenf roundevenl setpayload setpayloadf setpayloadl setpayloadsig
        setpayloadsigf setpayloadsigl strfromd strfromf strfroml totalorder totalorderf totalorderl
        totalordermag totalordermagf totalordermagl ufromfp ufromfpf ufromfpl ufromfpx ufromfpxf
        ufromfpxl
    """,
    "2.26": "preadv2 preadv64v2 pwritev2 pwritev64v2 reallocarray",
    "2.27": """
        copy_file_range memfd_create mlock2 pkey_alloc pkey_free pkey_get pkey_mprotect pkey_set
    """,
    "2.28": """
        call_once cnd_broadcast cnd_destroy cnd_init cnd_signal cnd_timedwait cnd_wait daddl ddivl
        dmull dsubl fadd faddl fcntl64 fdiv fdivl fmul fmull fsub fsubl mtx_destroy mtx_init
        mtx_lock mtx_timedlock mtx_trylock mtx_unlock renameat2 statx thrd_create thrd_current
        thrd_detach thrd_equal thrd_exit thrd_join thrd_sleep thrd_yield tss_create tss_delete
        tss_get tss_set
    """,
    "2.29": "getcpu posix_spawn_file_actions_addchdir_np posix_spawn_file_actions_addfchdir_np",
    "2.30": """
        getdents64 gettid pthread_cond_clockwait pthread_mutex_clocklock pthread_rwlock_clockrdlock
        pthread_rwlock_clockwrlock sem_clockwait tgkill twalk_r
    """,
    "2.31": "pthread_clockjoin_np",
    "2.32": """
        __libc_single_threaded pthread_attr_getsigmask_np pthread_attr_setsigmask_np sigabbrev_np
        sigdescr_np strerrordesc_np strerrorname_np
    """,
    "2.33": """
        __x86_get_cpuid_feature_leaf fstat fstat64 fstatat fstatat64 lstat lstat64 mallinfo2 mknod
        mknodat stat stat64
    """,
    "2.34": """
        _Fork close_range closefrom dn_comp dn_expand dn_skipname execveat
        posix_spawn_file_actions_addclosefrom_np res_dnok res_hnok res_mailok res_mkquery
        res_nmkquery res_nquery res_nquerydomain res_nsearch res_nsend res_ownok res_query
        res_querydomain res_search res_send timespec_getres
    """,
    "2.35": """
        __memcmpeq _dl_find_object dfmal dsqrtl epoll_pwait2 ffma ffmal fmaximum fmaximum_mag
        fmaximum_mag_num fmaximum_mag_numf fmaximum_mag_numl fmaximum_magf fmaximum_magl
        fmaximum_num fmaximum_numf fmaximum_numl fmaximumf fmaximuml fminimum fminimum_mag
        fminimum_mag_num fminimum_mag_numf fminimum_mag_numl fminimum_magf fminimum_magl
        fminimum_num fminimum_numf fminimum_numl fminimumf fminimuml fsqrt fsqrtl
        posix_spawn_file_actions_addtcsetpgrp_np
    """,
    "2.36": """
        arc4random arc4random_buf arc4random_uniform c8rtomb fsconfig fsmount fsopen fspick mbrtoc8
        mount_setattr move_mount open_tree pidfd_getfd pidfd_open pidfd_send_signal process_madvise
        process_mrelease
    """,
    "2.38": """
        __isoc23_fscanf __isoc23_fwscanf __isoc23_scanf __isoc23_sscanf __isoc23_strtoimax
        __isoc23_strtol __isoc23_strtol_l __isoc23_strtoll __isoc23_strtoll_l __isoc23_strtoul
        __isoc23_strtoul_l __isoc23_strtoull __isoc23_strtoull_l __isoc23_strtoumax __isoc23_swscanf
        __isoc23_vfscanf __isoc23_vfwscanf __isoc23_vscanf __isoc23_vsscanf __isoc23_vswscanf
        __isoc23_vwscanf __isoc23_wcstoimax __isoc23_wcstol __isoc23_wcstol_l __isoc23_wcstoll
        __isoc23_wcstoll_l __isoc23_wcstoul __isoc23_wcstoul_l __isoc23_wcstoull __isoc23_wcstoull_l
        __isoc23_wcstoumax __isoc23_wscanf __strlcat_chk __strlcpy_chk __wcslcat_chk __wcslcpy_chk
        strlcat strlcpy wcslcat wcslcpy
    """,
    "2.39": """
        pidfd_getpid pidfd_spawn pidfd_spawnp posix_spawnattr_getcgroup_np
        posix_spawnattr_setcgroup_np stdc_bit_ceil_uc stdc_bit_ceil_ui stdc_bit_ceil_ul
        stdc_bit_ceil_ull stdc_bit_ceil_us stdc_bit_floor_uc stdc_bit_floor_ui stdc_bit_floor_ul
        stdc_bit_floor_ull stdc_bit_floor_us stdc_bit_width_uc stdc_bit_width_ui stdc_bit_width_ul
        stdc_bit_width_ull stdc_bit_width_us stdc_count_ones_uc stdc_count_ones_ui
        stdc_count_ones_ul stdc_count_ones_ull stdc_count_ones_us stdc_count_zeros_uc
        stdc_count_zeros_ui stdc_count_zeros_ul stdc_count_zeros_ull stdc_count_zeros_us
        stdc_first_leading_one_uc stdc_first_leading_one_ui stdc_first_leading_one_ul
        stdc_first_leading_one_ull stdc_first_leading_one_us stdc_first_leading_zero_uc
        stdc_first_leading_zero_ui stdc_first_leading_zero_ul stdc_first_leading_zero_ull
        stdc_first_leading_zero_us stdc_first_trailing_one_uc stdc_first_trailing_one_ui
        stdc_first_trailing_one_ul stdc_first_trailing_one_ull stdc_first_trailing_one_us
        stdc_first_trailing_zero_uc stdc_first_trailing_zero_ui stdc_first_trailing_zero_ul
        stdc_first_trailing_zero_ull stdc_first_trailing_zero_us stdc_has_single_bit_uc
        stdc_has_single_bit_ui stdc_has_single_bit_ul stdc_has_single_bit_ull stdc_has_single_bit_us
        stdc_leading_ones_uc stdc_leading_ones_ui stdc_leading_ones_ul stdc_leading_ones_ull
        stdc_leading_ones_us stdc_leading_zeros_uc stdc_leading_zeros_ui stdc_leading_zeros_ul
        stdc_leading_zeros_ull stdc_leading_zeros_us stdc_trailing_ones_uc stdc_trailing_ones_ui
        stdc_trailing_ones_ul stdc_trailing_ones_ull stdc_trailing_ones_us stdc_trailing_zeros_uc
        stdc_trailing_zeros_ui stdc_trailing_zeros_ul stdc_trailing_zeros_ull stdc_trailing_zeros_us
    """,
}


LIBM = "libm.so.6"
# Each also has a form for float and one for long double, such as sqrtf and sqrtl.
_MATHEMATICS = """
    acos acosh asin asinh atan atan2 atanh cabs cacos cacosh carg casin casinh catan catanh cbrt
    ccos ccosh ceil cexp cimag clog conj cos cosh cpow cproj creal csin csinh csqrt ctan ctanh erf
    erfc exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod hypot ilogb j0 j1 jn lgamma llrint
    llround log log10 log1p log2 logb lrint lround nan nearbyint nextafter nexttoward pow remainder
    remquo rint round scalbln sin sincos sinh sqrt tan tanh tgamma trunc y0 y1 yn
"""
_FLOATING_POINT_STATE = """
    feclearexcept fedisableexcept feenableexcept fegetenv fegetexceptflag fegetround feholdexcept
    feraiseexcept fesetenv fesetexceptflag fesetround fetestexcept feupdateenv lgamma_r signgam
"""


@cache
def symbols_of_libm() -> frozenset[str]:
    """Those that libc itself has in no release."""
    functions = [name + suffix for name in _MATHEMATICS.split() for suffix in ("", "f", "l")]
    return frozenset([*functions, *_FLOATING_POINT_STATE.split()])


@cache
def parts_by_symbol() -> dict[str, str]:
    """The library that has each symbol before PARTS_JOINED_LIBC."""
    return {name: part for part, names in _SYMBOLS_BY_PART.items() for name in names.split()}


@cache
def releases_by_symbol() -> dict[str, str]:
    """The release that brought each symbol, for those that came after 2.5."""
    return {
        name: release for release, names in _SYMBOLS_BY_RELEASE.items() for name in names.split()
    }
