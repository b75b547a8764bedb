// A Plotly figure in the page's theme. The library is loaded when the first figure arrives.
const CONFIG = { displayModeBar: false, showTips: false, showSendToCloud: false };
const MAX_PAUSE_MS = 100;
const MAX_CLICK_DISTANCE = 4;

function applyTheme(layout, element) {
  const style = getComputedStyle(element);
  const [color, gridcolor] = ["--text", "--border"].map((name) => style.getPropertyValue(name));
  const styleAxis = (axis) => ({ gridcolor, zeroline: false, showspikes: false, ...axis });
  const stylePlaneAxis = (axis) =>
    styleAxis({ automargin: !layout.margin, ...axis, title: { standoff: 6, ...axis?.title } });
  const { scene } = layout;
  return {
    ...layout,
    font: { color, family: style.fontFamily, size: 11 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    margin: layout.margin ?? { l: 8, r: 8, t: 8, b: 8 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    xaxis: stylePlaneAxis(layout.xaxis),
    yaxis: stylePlaneAxis(layout.yaxis),
    ...(layout.yaxis2 && { yaxis2: stylePlaneAxis(layout.yaxis2) }),
    ...(scene && {
      scene: {
        ...scene,
        xaxis: styleAxis(scene.xaxis),
        yaxis: styleAxis(scene.yaxis),
        zaxis: styleAxis(scene.zaxis),
        aspectratio: { x: 1, y: 1, z: 0.7 },
      },
    }),
  };
}

export default {
  props: ["json"],
  emits: ["pick"],
  template: `<div class="plot" @pointerdown.capture="recordPress"
    @pointerup.capture="emitPick"></div>`,
  watch: { json: "requestDraw", "$q.dark.isActive": "requestDraw" },
  mounted() {
    this.resumeTime = 0;
    this.observer = new ResizeObserver(this.requestDraw);
    this.observer.observe(this.$el);
  },
  unmounted() {
    this.observer.disconnect();
  },
  methods: {
    // Drawing waits for the next paint, and takes at most half the time, so that a handle or a
    // slider stays responsive.
    requestDraw() {
      if (this.isRequested) return;
      this.isRequested = true;
      requestAnimationFrame(() => setTimeout(this.drawFigure, this.resumeTime - performance.now()));
    },
    async drawFigure() {
      const { Plotly } = this.json ? await import("nicegui-plotly") : {};
      const { clientWidth: width, clientHeight: height } = this.$el;
      this.isRequested = false;
      if (!Plotly || !width) return;
      const { data, layout, config } = JSON.parse(this.json);
      // The first camera looks at the lowest corner. Later figures keep the user's rotation.
      const previous = this.$el.layout;
      if (layout.scene && previous?.scene && previous.uirevision === layout.uirevision) {
        layout.scene.camera = previous.scene.camera;
      }
      const isFirst = !this.$el.on;
      const startTime = performance.now();
      const themed = { ...applyTheme(layout, this.$el), width, height };
      await Plotly.react(this.$el, data, themed, { ...CONFIG, ...config });
      this.resumeTime = performance.now() + Math.min(performance.now() - startTime, MAX_PAUSE_MS);
      this.$el.dataset.drawCount = Number(this.$el.dataset.drawCount ?? 0) + 1;
      if (!isFirst) return;
      // In 3D, Plotly's own click event also fires at the start of a rotation.
      this.$el.on("plotly_hover", ({ points }) => (this.hoveredPoint = points[0]));
      this.$el.on("plotly_click", ({ points }) => this.$el.layout.scene || this.emitPoint(points[0]));
      this.$el.on("plotly_unhover", () => (this.hoveredPoint = null));
    },
    recordPress(event) {
      this.pressEvent = event;
    },
    emitPick({ clientX, clientY }) {
      if (!this.$el.layout?.scene || !this.pressEvent || !this.hoveredPoint) return;
      const distance = Math.hypot(clientX - this.pressEvent.clientX, clientY - this.pressEvent.clientY);
      if (distance <= MAX_CLICK_DISTANCE) this.emitPoint(this.hoveredPoint);
    },
    emitPoint({ x, y }) {
      this.$emit("pick", { x, y });
    },
  },
};
