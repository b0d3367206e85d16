"""Sources that use much of torch give the same symbols with lean headers, under every torch."""

import pytest

from gpuwheel.catalog.table import load_table
from support.lean import Compiler
from support.sdks import sdk

pytestmark = pytest.mark.slow

SOURCES = {
    # Whatever the headers do unasked shows here.
    "nothing": "#include <torch/extension.h>\n#include <torch/script.h>",
    "a kernel": """
        #include <torch/extension.h>
        torch::Tensor twice(torch::Tensor x, std::optional<torch::Tensor> out) {
          TORCH_CHECK(x.is_contiguous(), "sizes ", x.sizes(), " of ", x.scalar_type(), x.device());
          auto y = out.has_value() ? *out : torch::empty_like(x, x.options().dtype(torch::kHalf));
          AT_DISPATCH_FLOATING_TYPES_AND(at::ScalarType::Half, x.scalar_type(), "twice", [&] {
            auto values = x.accessor<scalar_t, 1>();
            at::parallel_for(0, x.numel(), 1, [&](int64_t i, int64_t) { values[i] *= 2; });
          });
          using namespace torch::indexing;
          y.index_put_({Slice(1, None), x > 0}, -x + 1.5);
          return y.grad_fn()->name().empty() ? y : std::get<0>(at::max(y, 0));
        }
    """,
    "a binding": """
        #include <torch/extension.h>
        std::vector<at::Tensor> f(at::Tensor x, at::Device, at::ScalarType, at::IntArrayRef,
                                  c10::optional<at::Generator>, at::Scalar) { return {x}; }
        PYBIND11_MODULE(native, m) { m.def("f", &f, py::call_guard<py::gil_scoped_release>()); }
    """,
    "operators with autograd": """
        #include <torch/script.h>
        using torch::autograd::AutogradContext;
        using torch::autograd::variable_list;
        struct Square : torch::autograd::Function<Square> {
          static variable_list forward(AutogradContext* ctx, torch::Tensor x) {
            ctx->saved_data["shape"] = x.sizes();
            ctx->save_for_backward({x});
            return {x * x};
          }
          static variable_list backward(AutogradContext* ctx, variable_list grads) {
            return {2 * ctx->get_saved_variables()[0] * grads[0]};
          }
        };
        torch::Tensor square(torch::Tensor x) { return Square::apply(x)[0]; }
        struct Counter : torch::CustomClassHolder { int64_t next() { return 1; } };
        TORCH_LIBRARY(lean, m) {
          m.def("square", &square);
          m.class_<Counter>("Counter").def(torch::init<>()).def("next", &Counter::next);
        }
    """,
    "modules": """
        #include <torch/torch.h>
        namespace F = torch::nn::functional;
        float train(torch::Tensor x) {
          torch::nn::Sequential net(torch::nn::Linear(2, 2), torch::nn::ReLU());
          torch::optim::Adam adam(net->parameters(), torch::optim::AdamOptions(0.1));
          auto loss = F::mse_loss(net->forward(x), x, F::MSELossFuncOptions(torch::kSum));
          loss.backward();
          adam.step();
          torch::save(net, "net.pt");
          return torch::fft::fft(loss).item<float>();
        }
    """,
}


@pytest.fixture(scope="module", params=load_table().releases["torch"])
def compiler(request, tmp_path_factory):
    python = f"-I{sdk('python-headers-3.11')}/python"
    torch = sdk(f"torch-{request.param}")
    # With no optimisation, an object has each function that the program can call.
    # Without the last flag, gcc omits a cleanup if it has already seen that a callee cannot throw.
    flags = ["-std=c++20", "-O0", "-fnon-call-exceptions"]
    return Compiler(tmp_path_factory.mktemp("lean"), torch, *flags, python)


@pytest.mark.parametrize("source", SOURCES)
def test_what_the_program_can_reach_is_the_same(compiler, source):
    lean, full = (compiler.compile(SOURCES[source], lean=each) for each in (True, False))
    assert not lean.has_fallen_back
    assert lean.reachable_code() == full.reachable_code() != set()
