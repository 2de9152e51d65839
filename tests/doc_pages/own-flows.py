def answer(request):
    return '{"score": 8}' if "JSON" in request["messages"][-1]["content"] else "They make their own light."
