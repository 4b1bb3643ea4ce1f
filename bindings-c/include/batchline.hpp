// batchline for C++17: a data loader in libtorch's idiom. It is a header-only layer over batchline.h.
//
// The namespaces `datasets`, `samplers` and `transforms` are inline. A libtorch program includes batchline/torch.hpp.
#pragma once

#include "batchline/call.hpp"
#include "batchline/datasets.hpp"
#include "batchline/error.hpp"
#include "batchline/fields.hpp"
#include "batchline/loader.hpp"
#include "batchline/make_data_loader.hpp"
#include "batchline/options.hpp"
#include "batchline/samplers.hpp"
#include "batchline/sources.hpp"
#include "batchline/tensor.hpp"
#include "batchline/patches.hpp"
#include "batchline/readers.hpp"
#include "batchline/text.hpp"
#include "batchline/thread_buffer.hpp"
#include "batchline/transforms.hpp"
