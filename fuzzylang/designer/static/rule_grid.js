// A table of rules. A cell opens a menu of conclusions. See views/rule_grid.py.
const KEY_STEPS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

export default {
  props: ["json"],
  emits: ["choose"],
  data: () => ({ row: 0, column: 0, isOpen: false, source: "" }),
  computed: {
    grid() {
      return JSON.parse(this.json ?? "{}");
    },
  },
  methods: {
    // Only one cell is in the tab order. The arrow keys reach the others.
    isCurrent(row, column) {
      const { rows, columns } = this.grid;
      return row === Math.min(this.row, rows.length - 1) && column === Math.min(this.column, columns.length - 1);
    },
    async openMenu(row, column) {
      Object.assign(this, { row, column, source: this.grid.cells[row][column].source ?? "" });
      await this.$nextTick();
      this.isOpen = true;
    },
    chooseSource(source) {
      this.isOpen = false;
      this.$emit("choose", { row: this.row, column: this.column, source });
    },
    moveFocus(event, row, column) {
      const step = KEY_STEPS[event.key];
      const cell = step && this.$el.querySelector(`[data-cell="${row + step[0]},${column + step[1]}"]`);
      if (!cell) return;
      event.preventDefault();
      [this.row, this.column] = [row + step[0], column + step[1]];
      cell.focus();
    },
  },
  template: `
    <div class="card scrolling rule-grid">
      <table v-if="grid.cells">
        <thead>
          <tr><td></td><th :colspan="grid.columns.length" class="axis-title">{{ grid.columnTitle }}</th></tr>
          <tr>
            <th class="axis-title">{{ grid.rowTitle }}</th>
            <th v-for="heading in grid.columns" scope="col">{{ heading }}</th>
          </tr>
        </thead>
        <tbody>
          <tr v-for="(cells, r) in grid.cells">
            <th scope="row">{{ grid.rows[r] }}</th>
            <td v-for="(cell, c) in cells">
              <button :data-cell="r + ',' + c" :class="{ empty: !cell.text }"
                :style="{ background: cell.color }" :tabindex="isCurrent(r, c) ? 0 : -1"
                :aria-label="grid.rows[r] + ', ' + grid.columns[c] + ': ' + (cell.text || 'no rule')"
                @click="openMenu(r, c)" @keydown="moveFocus($event, r, c)">{{ cell.text || "+" }}</button>
              <q-menu v-if="r === row && c === column" v-model="isOpen" no-parent-event
                :transition-duration="0">
                <q-list dense role="menu">
                  <q-item v-for="choice in grid.choices" clickable role="menuitem"
                    :active="choice === cell.source" @click="chooseSource(choice)">
                    <q-item-section>{{ choice }}</q-item-section>
                  </q-item>
                  <label v-if="grid.acceptsFormulas" class="field menu-field">
                    <span class="caption">Number or formula, then Enter</span>
                    <input type="text" v-model="source" @keydown.enter.prevent="chooseSource(source)">
                  </label>
                  <q-item v-if="cell.text" clickable role="menuitem" @click="chooseSource(null)">
                    <q-item-section class="muted">No rule</q-item-section>
                  </q-item>
                </q-list>
              </q-menu>
            </td>
          </tr>
        </tbody>
      </table>
    </div>`,
};
