"""The subcommands that Bazel's actions run for a source_wheel."""

from pathlib import Path


def run(command: str, request_file: Path) -> None:
    if command == "compile":
        from gpuwheel.source.recorded import CompileRequest, compile_recorded

        compile_recorded(CompileRequest.read(request_file))
    elif command == "assemble":
        from gpuwheel.source.assemble import Assembly, assemble

        assemble(Assembly.read(request_file))
    else:
        from gpuwheel.source.build import build
        from gpuwheel.source.machine import Machine
        from gpuwheel.source.request import Request
        from gpuwheel.source.system import scratch_beside

        request = Request.read(request_file)
        with scratch_beside(request.wheel) as folder:
            build(Machine.set_up(folder, request), request)
