from threading import get_ident

from threadpoolctl import threadpool_info, threadpool_limits

from softassay_models.numerics.threads import run_all


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_a_limit_of_one_thread_keeps_the_work_on_the_caller():
    with threadpool_limits(1):
        assert set(run_all(lambda _: get_ident(), range(8), 4)) == {get_ident()}


def test_jobs_get_one_blas_thread_and_the_limit_comes_back():
    with threadpool_limits(2):
        before = blas_threads()
        assert run_all(lambda job: (job, blas_threads()), range(3), 4) == [(0, {1}), (1, {1}), (2, {1})]
        assert blas_threads() == before
